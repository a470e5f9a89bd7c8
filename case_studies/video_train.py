"""Teaches a tiny Qwen2-VL to caption videos: video_train.py ROWS OUTPUT [TRAINER'S OPTIONS]

This file only joins the parts, and never imports feedline. qwen-vl-utils reads and resizes the
videos with torchcodec, transformers' processor makes the patches, and its Trainer does the rest.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from qwen_vl_utils import process_vision_info
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers.trainer_utils import get_last_checkpoint

SPECIAL = ["<|endoftext|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
PROMPT = "<|vision_start|><|video_pad|><|vision_end|>"
# Two frames a second, which is the default, up to eight. Each becomes 128 tokens at most.
SAMPLING = {"max_frames": 8, "min_pixels": 64 * 28 * 28, "max_pixels": 128 * 28 * 28}


def make_processor(captions: Sequence[str]) -> Any:
    words = SPECIAL + sorted({word for caption in captions for word in caption.split()})
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, SPECIAL[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.Qwen2VLProcessor(
        transformers.Qwen2VLImageProcessor(),
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, pad_token=SPECIAL[0], extra_special_tokens=SPECIAL[1:]
        ),
        transformers.Qwen2VLVideoProcessor(),
    )


def make_model(vocabulary: int) -> Any:
    """With next to no arithmetic: it stands in for a fast accelerator."""
    text = {
        "vocab_size": vocabulary,
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]},
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    config = transformers.Qwen2VLConfig(
        text_config=text,
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 16, "num_heads": 1},
        vision_start_token_id=1,
        vision_end_token_id=2,
        image_token_id=3,
        video_token_id=4,
    )
    return transformers.Qwen2VLForConditionalGeneration(config)


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text())
    parser = transformers.HfArgumentParser(transformers.TrainingArguments)
    (arguments,) = parser.parse_args_into_dataclasses(["--output_dir", *sys.argv[2:]])
    arguments.remove_unused_columns = False
    transformers.set_seed(arguments.seed)
    processor = make_processor([row["caption"] for row in rows])

    def collate(batch: list[dict[str, str]]) -> Any:
        talks = [[{"content": [{"video": row["video"], **SAMPLING}]}] for row in batch]
        inputs = processor(
            text=[PROMPT + row["caption"] for row in batch],
            videos=process_vision_info(talks)[1],
            do_resize=False,
            padding=True,
            return_tensors="pt",
        )
        tokens = inputs["input_ids"]
        inputs["labels"] = tokens.masked_fill(tokens < len(SPECIAL), -100)
        return inputs

    model = make_model(len(processor.tokenizer))
    trainer = transformers.Trainer(model, arguments, collate, rows)
    trainer.train(resume_from_checkpoint=get_last_checkpoint(arguments.output_dir))


if __name__ == "__main__":
    main()
