"""Live progress from upstream's samplers, whose own bars only reach the log."""

from typing import Any

from .job import Job


def report_steps(job: Job, sampler: Any, what: str) -> None:
    """Wraps this one object's methods. What they compute is untouched."""
    sample, sample_once = sampler.sample, sampler.sample_once
    passes = done = steps = 0

    def report() -> None:
        again = f", pass {passes}" if passes > 1 else ""
        job.progress(f"{job.label}: sampling the {what}{again}", done / steps)

    def counted_sample(*args: Any, **options: Any) -> Any:
        nonlocal passes, done, steps
        passes, done, steps = passes + 1, 0, options.get("steps", 50)
        report()
        return sample(*args, **options)

    def counted_step(*args: Any, **options: Any) -> Any:
        nonlocal done
        result = sample_once(*args, **options)
        done += 1
        report()
        return result

    sampler.sample, sampler.sample_once = counted_sample, counted_step
