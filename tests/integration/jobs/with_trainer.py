"""An epoch of Trainer, on a folder that datasets reads and an image processor prepares."""

import tempfile

import datasets
import transformers

import witness


class Trainer(transformers.Trainer):
    def training_step(self, model, inputs, *args, **kwargs):
        witness.show(inputs["pixel_values"], inputs["labels"])
        return super().training_step(model, inputs, *args, **kwargs)


def train(options, scratch):
    transformers.set_seed(42)
    processor = getattr(transformers, options.processor)(
        size={"shortest_edge": options.size}, crop_size=options.size
    )

    def transform(examples):
        inputs = processor(examples["image"], return_tensors="pt")
        inputs["labels"] = examples["label"]
        return inputs

    dataset = datasets.load_dataset(
        "imagefolder", data_dir=options.data, split="train", drop_labels=False, cache_dir=scratch
    )
    config = transformers.ViTConfig(
        image_size=options.size,
        patch_size=32,
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_labels=dataset.features["label"].num_classes,
    )
    arguments = transformers.TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=options.batch_size,
        gradient_accumulation_steps=2,
        dataloader_num_workers=options.workers,
        remove_unused_columns=False,
        eval_strategy="steps",
        eval_steps=0.5,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
        report_to=[],
    )
    model = transformers.ViTForImageClassification(config)
    trainer = Trainer(
        model,
        arguments,
        train_dataset=dataset.with_transform(transform),
        eval_dataset=dataset.select(range(8)).with_transform(transform),
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    witness.show_end(model)


def main():
    parser = witness.parser(__doc__)
    parser.add_argument("--processor", default="CLIPImageProcessor")
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as scratch:
        train(parser.parse_args(), scratch)


if __name__ == "__main__":
    main()
