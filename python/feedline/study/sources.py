"""The dated primary sources behind what a report claims of causes and of tools."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    key: str
    title: str
    # ISO 8601, as exact as is known: a year, a month or a day.
    date: str
    address: str
    # What it shows. Its figures are its authors', on their data and machines.
    fact: str


_GITHUB = "https://github.com"

# Each with the causes that it bears on.
_OF_CAUSES = {
    Source(
        "pytorch-loading-guide",
        "PyTorch tutorials, guide to optimising data loading",
        "2026-05-08",
        f"{_GITHUB}/pytorch/tutorials/pull/3875",
        "On synthetic data, workers gave 2.7 times the throughput, persistent workers 1.3 times, "
        "and pinned memory about none.",
    ): ("too_few_workers", "worker_restart", "shared_memory"),
    Source(
        "pytorch-pinning-guide",
        "PyTorch tutorials, on non_blocking and pin_memory()",
        "2024-07-31",
        f"{_GITHUB}/pytorch/tutorials/pull/2983",
        "Pinning a tensor by hand just before its transfer can double the transfer's time.",
    ): ("transfer",),
    Source(
        "data-stalls",
        "Mohan et al., Analyzing and Mitigating Data Stalls in DNN Training, VLDB",
        "2021",
        "https://www.microsoft.com/en-us/research/?p=677652",
        "Waiting for data often dominates training. Runs that differ in one part tell fetching "
        "from preparing.",
    ): ("compute_bound", "storage"),
    Source(
        "worker-ram",
        "Wu, Demystify RAM Usage in Multi-Process Data Loaders",
        "2022",
        "https://ppwwyyxx.com/blog/2022/Demystify-RAM-Usage-in-Multiprocess-DataLoader/",
        "A worker that only reads its parent's Python objects still comes to own a copy of them.",
    ): ("copy_on_write",),
    Source(
        "spdl-ipc",
        "SPDL, case study on inter-process communication",
        "2026-07-17",
        f"{_GITHUB}/facebookresearch/spdl",
        "Copying ImageNet's index to the workers delayed the start by over 20 s.",
    ): ("slow_start",),
    Source(
        "pinned-rounding",
        "PyTorch issue 150517",
        "2025-04-02",
        f"{_GITHUB}/pytorch/pytorch/issues/150517",
        "A pinned allocation of 129.5 MB took 256 MB.",
    ): ("transfer",),
    Source(
        "opencv-threads",
        "MMDetection pull request 6867",
        "2021-12-23",
        f"{_GITHUB}/open-mmlab/mmdetection/pull/6867",
        "OpenCV's thread pools in the workers came to about 2,000 threads.",
    ): ("oversubscription",),
    Source(
        "pytorch-in-order",
        "PyTorch pull request 141833",
        "2024-12-01",
        f"{_GITHUB}/pytorch/pytorch/pull/141833",
        "When batches come in order, one slow sample holds back those that are ready.",
    ): ("slow_samples",),
    Source(
        "packed-batches",
        "RF-DETR pull request 1399",
        "2026-08-23",
        f"{_GITHUB}/roboflow/rf-detr/pull/1399",
        "Sending 9 objects a batch in place of 114 gave 1.25 to 1.67 times the throughput.",
    ): ("ipc",),
    Source(
        "webdataset-readme",
        "WebDataset, README, as it stood",
        "2026-02",
        f"{_GITHUB}/webdataset/webdataset",
        "Shards that are read in sequence come 3 to 10 times as fast as local files in random "
        "order.",
    ): ("storage",),
    Source(
        "imagefolder-scan",
        "torchvision issue 617",
        "2018-10-04",
        f"{_GITHUB}/pytorch/vision/issues/617",
        "Listing the files of ImageNet-22K can take over 30 minutes.",
    ): ("slow_start",),
    Source(
        "jpeg-scaling",
        "torchvision issue 8986",
        "2025-03-19",
        f"{_GITHUB}/pytorch/vision/issues/8986",
        "libjpeg can decode at a half, a quarter or an eighth of the size.",
    ): ("decode",),
    Source(
        "spdl-video",
        "SPDL, example of tuning video classification",
        "2026-06-01",
        f"{_GITHUB}/facebookresearch/spdl",
        "Going from 8 demuxing threads to 3 raised 386 samples a second to 1,294, because of a "
        "lock in FFmpeg.",
    ): ("video_decode",),
    Source(
        "lotus",
        "Lotus, IEEE IISWC",
        "2024",
        "https://rajveerbachkaniwala.com/publications/lotus-iiswc24",
        "Most preprocessing operations take under 10 ms, and many under 100 microseconds.",
    ): ("augment",),
    Source(
        "keyframe-interval",
        "Hugging Face, Scaling robotics datasets with video encoding",
        "2024-08-27",
        "https://huggingface.co/blog/video-encoding",
        "The keyframe interval is a setting to tune for training.",
    ): ("video_decode",),
    Source(
        "decoder-cache",
        "LeRobot pull request 3614",
        "2026-05-16",
        f"{_GITHUB}/huggingface/lerobot/pull/3614",
        "A cache of decoders with no bound took one worker to 34.9 GB.",
    ): ("memory_leak",),
    Source(
        "spdl-paper",
        "Hira et al., Scalable and Performant Data Loading",
        "2025-04",
        "https://arxiv.org/abs/2504.20067",
        "Threads iterated ImageNet 74% faster than DataLoader, with 38% less CPU and 50 GB less "
        "memory.",
    ): ("ipc", "copy_on_write"),
    Source(
        "plumber",
        "Kuchnik et al., Plumber, MLSys",
        "2022",
        "https://mlsys.org/virtual/2022/poster/2061",
        "Most jobs that wait for input do not saturate their host.",
    ): ("too_few_workers",),
}

# A release has the date of its package's files. A manual with no date has the day it was read.
_OF_TOOLS = (
    Source(
        "dali",
        "NVIDIA DALI, installation guide, as read",
        "2026-12-29",
        "https://docs.nvidia.com/deeplearning/dali/user-guide/docs/installation.html",
        "It needs Linux, and an NVIDIA driver for CUDA 12.0 or later.",
    ),
    Source(
        "dali-manual",
        "NVIDIA DALI, questions and answers, operators and checkpointing, as read",
        "2026-12-26",
        f"{_GITHUB}/NVIDIA/DALI/tree/main/docs",
        "It is made for NVIDIA GPUs, which decode JPEG, JPEG 2000 and seven video codecs. Other "
        "sources of samples go through Python. A checkpoint fits only the pipeline that made it.",
    ),
    Source(
        "ffcv",
        "FFCV 1.0.2, source",
        "2023-03-05",
        f"{_GITHUB}/libffcv/ffcv",
        "It builds against OpenCV and libturbojpeg, and reads a file format of its own. It has no "
        "field for video and no state to save. Its order for slow disks serves one rank only.",
    ),
    Source(
        "spdl",
        "SPDL 0.8.0, package",
        "2026-10-22",
        f"{_GITHUB}/facebookresearch/spdl",
        "It needs Python 3.10, and FFmpeg 4 to 9 for media. By default a stage passes items on as "
        "they finish, and allows any number of failures. A pipeline has no state to save.",
    ),
    Source(
        "torchcodec",
        "torchcodec 1.0.0, README",
        "2026-12-02",
        f"{_GITHUB}/meta-pytorch/torchcodec",
        "It decodes on the CPU or with NVDEC, through the installed FFmpeg 4 to 9. Each release "
        "before 0.12 fits one version of torch, and the later ones need torch 2.11.",
    ),
    Source(
        "webdataset",
        "WebDataset 1.0.2, README and source",
        "2025-06-19",
        f"{_GITHUB}/webdataset/webdataset",
        "It streams tar shards, and refuses a worker that gets none. Equal epochs on many ranks "
        "usually take resampled shards. It has no state to save.",
    ),
    Source(
        "streaming",
        "MosaicML Streaming 0.13.0, package and guide to elastic determinism",
        "2025-07-15",
        f"{_GITHUB}/mosaicml/streaming",
        "It needs Python 3.10, NumPy before 2.2 and transformers before 5. It resumes in "
        "mid-epoch, on any number of ranks that divides an unchanged global batch.",
    ),
    Source(
        "energon",
        "Megatron Energon 7.4.1, package and guide to reproducible scaling",
        "2026-08",
        f"{_GITHUB}/NVIDIA/Megatron-Energon",
        "It needs Python 3.10, and indexes plain tars but not gzipped ones. It resumes on another "
        "number of ranks if the global batch and the total of workers stay the same.",
    ),
    Source(
        "litdata",
        "LitData 0.2.78, README and source",
        "2026-12-09",
        f"{_GITHUB}/Lightning-AI/litdata",
        "It needs Python 3.10 and torch 2.4. It streams its own chunks, Parquet and MDS through a "
        "local cache, and resumes them on another number of ranks. Raw files have no such state.",
    ),
    Source(
        "stateful-dataloader",
        "torchdata 0.11.0, StatefulDataLoader's source and manual",
        "2025-02-20",
        f"{_GITHUB}/meta-pytorch/data",
        "It saves the state of one rank's workers. A dataset or sampler with no state of its own "
        "is replayed up to the saved batch. With in_order=False it promises nothing.",
    ),
    Source(
        "feedline",
        "Feedline 0.1.0, manual, as read",
        "2026-12-26",
        "docs/reference/loader.md",
        "fl.Loader reads folders, manifests, tars and Parquet from disks, S3 and HTTP in native "
        "threads, and resumes on any number of ranks. It has never run with a GPU.",
    ),
)

SOURCES: dict[str, Source] = {source.key: source for source in (*_OF_CAUSES, *_OF_TOOLS)}


def for_cause(cause: str) -> list[Source]:
    """Empty for a cause whose evidence is the job's own code, and for an unknown name."""
    return [source for source, causes in _OF_CAUSES.items() if cause in causes]
