"""Installs a job's hooks when one of its Python processes starts."""

from feedline.hooks.job import Job


def start() -> None:
    job = Job.current()
    if job is None:
        return
    from feedline.hooks.transforms import TransformHooks

    transforms = TransformHooks(timing=job.profile)
    transforms.install()
    if job.seed is not None:
        from feedline.hooks import seed

        seed.install(job.seed)
    if job.profile:
        from feedline.hooks import profile

        profile.install(job)
    if job.accelerate != "off":
        from feedline.accelerate.install import install

        install(job, transforms)
