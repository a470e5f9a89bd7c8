"""The causes that give the model the wrong samples. They are reported whatever the throughput."""

import json

from feedline.study.findings.finding import Finding
from feedline.study.findings.job import Job
from feedline.study.findings.ranking import Found, Place
from feedline.study.sharding import Sharing
from feedline.units import count

# Padding repeats fewer samples than this among the ranks that it takes to notice.
_LEAST_COPIES = 16


def _overlap(sharing: Sharing | None, noun: str, draws: bool) -> str | None:
    """`draws` is whether the streams are known to sample with replacement."""
    if sharing is None:
        return None
    if 2 * sharing.in_lockstep > max(sharing.streams, 2):
        return (
            f"{sharing.in_lockstep:,} of {count(sharing.streams, noun)} start the epoch with the "
            "same samples, in the same order."
        )
    # Drawing at random, or cycling through a small set, repeats samples inside a stream too.
    least = max(_LEAST_COPIES, sharing.samples / 10, 10 * sharing.repeated)
    if draws or sharing.copies < least:
        return None
    return (
        f"Of the first {sharing.samples:,} samples of {count(sharing.streams, noun)}, "
        f"{sharing.copies:,} are copies of one that another {noun} gives."
    )


def _should_differ_by_rank(job: Job) -> bool:
    """Ranks that hold parts of one model share their batches on purpose."""
    world_size, replicas = job.workload.world_size or 0, job.sampler.get("replicas")
    averages = any(name in (job.workload.sync or "") for name in ("DDP", "FSDP", "DeepSpeed"))
    if not averages or len(job.metrics.ranks) < world_size:
        return False
    if job.is_native:
        # Its samples are known by their number in the source.
        sources = {json.dumps(line.data, sort_keys=True) for line in job.loaders}
        return len(sources) == 1
    # Another sampler that knows of the ranks may repeat samples as an augmentation.
    return replicas is None or (
        replicas == world_size and job.sampler.get("class") == "DistributedSampler"
    )


def _is_stream(job: Job) -> bool:
    return job.option("dataset_kind", str) == "iterable" and not job.is_native


def workers_repeat(job: Job) -> str | None:
    """The evidence that a stream's workers give the same samples."""
    if not _is_stream(job) or job.has_stage("resampled"):
        return None
    return _overlap(job.metrics.sharding.workers, "worker", draws=False)


def duplicate_samples(job: Job) -> Found | None:
    sharding, draws = job.metrics.sharding, job.sampler.get("replacement") is True
    # Those pick whole shards at random, so two can well start with the same one.
    if job.mode == "replay" or job.has_stage("resampled"):
        return None
    dataset = job.option("dataset", str, "the dataset")
    evidence, remedies, copies = [], [], 1
    if sharding.workers and (seen := workers_repeat(job)):
        evidence.append(f"On rank {sharding.workers_rank}, {seen[0].lower()}{seen[1:]}")
        remedies.append(f"In {dataset}.__iter__, take only the share of get_worker_info().id.")
        copies *= sharding.workers.streams
    seen = _overlap(sharding.ranks, "rank", draws) if _should_differ_by_rank(job) else None
    if sharding.ranks and seen:
        evidence.append(seen)
        copies *= sharding.ranks.streams
        if job.is_native:
            remedies.append(
                "Make the Loader after init_process_group, or pass rank and world_size."
            )
        elif _is_stream(job):
            remedies.append(f"Split {dataset} by rank, as with webdataset's split_by_node.")
        else:
            remedies.append("Give the DataLoader a DistributedSampler with this process's rank.")
    if not evidence:
        return None
    finding = Finding(
        "duplicate_samples",
        "observed",
        " ".join(evidence),
        cost=f"An epoch trains on each sample up to {copies:,} times, so up to "
        f"{1 - 1 / copies:.0%} of its steps bring nothing new.",
        hypothesis="Each of them goes through all the data, and not through a share of it.",
        remedy=" ".join(remedies),
    )
    return Found(Place.FIRST, finding)


def uneven_shards(job: Job) -> Found | None:
    sharding = job.metrics.sharding
    ranks, workers = sharding.rank_ends, sharding.worker_ends
    if job.mode == "replay":
        return None
    # A last batch more or less is ordinary.
    if (
        ranks
        and job.metrics.synchronised
        and ranks.longest_batches - ranks.shortest_batches >= max(2, ranks.longest_batches / 50)
    ):
        ends, noun, where = ranks, "rank", ""
        cost = "A rank that ends early leaves the others in a collective, or repeats its samples."
    elif workers and workers.longest_batches - workers.shortest_batches >= max(
        4, workers.longest_batches / 4
    ):
        ends, noun, where = workers, "worker", f" of rank {sharding.worker_ends_rank}"
        cost = "The rest of each epoch has fewer workers, and only their shards' samples."
    else:
        return None
    finding = Finding(
        "uneven_shards",
        "observed",
        f"{noun.capitalize()} {ends.shortest}{where} ran out after {ends.shortest_batches:,} "
        f"batches of an epoch in which {noun} {ends.longest} had at least "
        f"{ends.longest_batches:,}.",
        cost=cost,
        hypothesis=f"The data is split by shard, and the shards differ in size or do not divide "
        f"among the {noun}s.",
        remedy="Split by sample, or use equal shards whose number is a multiple of ranks times "
        "workers.",
    )
    return Found(Place.FIRST, finding)


def repeated_order(job: Job) -> Found | None:
    sharding = job.metrics.sharding
    shuffles = job.sampler.get("shuffle") is True or job.has_stage("shuffle")
    # In the other modes it is Feedline that starts the epochs.
    if job.mode != "ordinary" or not shuffles:
        return None
    if not 0 < sharding.compared_passes == sharding.repeated_passes:
        return None
    if job.sampler.get("replicas") is not None:
        whose = "loader" if job.is_native else "sampler"
        why = "The order follows from the seed and the epoch, and the epoch never changes."
        remedy = f"Call {whose}.set_epoch(epoch) at the start of each epoch."
    else:
        why = "The shuffle's generator gets the same seed before each epoch."
        remedy = "Seed once before training, or add the epoch to the seed."
    epochs = sharding.compared_passes // max(len(job.loaders), 1) + 1
    finding = Finding(
        "repeated_order",
        "observed",
        f"The loader shuffles, and yet {max(epochs, 2)} epochs in a row began with the same "
        "samples in the same order.",
        cost="The model meets the same batches in every epoch.",
        hypothesis=why,
        remedy=remedy,
    )
    return Found(Place.FIRST, finding)
