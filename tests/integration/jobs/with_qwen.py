"""An epoch on photos or clips, which qwen-vl-utils reads and Qwen2-VL's processors cut up."""

import os
from pathlib import Path

import torch
import transformers
from torch.utils.data import DataLoader, Dataset

import witness


class Conversations(Dataset):
    def __init__(self, folder, most_pixels):
        from qwen_vl_utils import process_vision_info

        self.read = process_vision_info
        self.paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        self.limits = {"min_pixels": most_pixels // 4, "max_pixels": most_pixels}
        self.image_processor = transformers.Qwen2VLImageProcessor()
        self.video_processor = transformers.Qwen2VLVideoProcessor(cap_pixels_per_frame=False)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = self.paths[index]
        kind = "image" if path.suffix.lower() in (".jpg", ".jpeg") else "video"
        content = [{"type": kind, kind: str(path), **self.limits}, {"type": "text", "text": "Hi"}]
        images, videos = self.read([{"role": "user", "content": content}])
        if images:
            inputs = self.image_processor(images, do_resize=False, return_tensors="pt")
            return inputs["pixel_values"], inputs["image_grid_thw"]
        inputs = self.video_processor(videos, do_resize=False, return_tensors="pt")
        return inputs["pixel_values_videos"], inputs["video_grid_thw"]


def collate(samples):
    patches, grids = zip(*samples, strict=True)
    return {"pixel_values": torch.cat(patches), "grid_thw": torch.cat(grids)}


class Probe(torch.nn.Module):
    """On a CPU, even one narrow block of the real tower takes longer than loading its input."""

    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3 * 2 * 14 * 14, 8)

    def forward(self, pixel_values, grid_thw):
        inputs = pixel_values.split(grid_thw.prod(1).tolist())
        return self.linear(torch.stack([patches.mean(0) for patches in inputs]))


def main():
    parser = witness.parser(__doc__)
    parser.add_argument("--reader", default="torchcodec")
    options = parser.parse_args()
    # qwen-vl-utils reads this as it is imported.
    os.environ["FORCE_QWENVL_VIDEO_READER"] = options.reader
    transformers.set_seed(42)
    loader = DataLoader(
        Conversations(options.data, options.size**2),
        options.batch_size,
        shuffle=True,
        num_workers=options.workers,
        collate_fn=collate,
    )
    model = Probe()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for batch in loader:
        witness.show(*batch.values())
        optimizer.zero_grad()
        model(**batch).square().mean().backward()
        optimizer.step()
    witness.show_end(model)


if __name__ == "__main__":
    main()
