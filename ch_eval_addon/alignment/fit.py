"""Finding the pose with no help: search, judge, refine, and say how sure the answer is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from .judge import Judge, Verdict
from .refine import gaps, paint_agreement, refine, settle_by_colour
from .screen import REACH
from .search import DISTINCT, Lead, Search
from .shape import Shape
from .similarity import scale_of, separation

_FINALISTS = 10
_MARGIN = 0.15  # a rival whose cost is within this of the best cannot be told from it
_CONTENDING = 0.6
_OVERLAP = 2.0  # cost of losing all overlap; keeps a fit of a small part from beating a fit of the whole
# For a fit to count: the overlap that the better covered shape needs, that the other needs, and both together.
_ENOUGH = 0.55, 0.2, 1.0


@dataclass(frozen=True)
class Found:
    pose: Array
    rivals: list[Array]


class Fitter:
    """Poses run from the candidate's normalised coordinates to the reference's."""

    def __init__(self, reference: Shape, candidate: Shape) -> None:
        self.reference, self.candidate = reference, candidate

    @cached_property
    def _search(self) -> Search:
        return Search(self.reference, self.candidate)

    def overlaps(self, pose: Array) -> tuple[float, float]:
        return self._search.lead(pose).overlaps

    def coverage(self, pose: Array) -> tuple[float, float]:
        """Like `overlaps`, from exact distances: the search's grid is too coarse for shapes of very unequal size."""
        scale = scale_of(pose)
        forth = gaps(self.candidate, self.reference, pose)
        back = gaps(self.reference, self.candidate, np.linalg.inv(pose)) * scale
        reach = REACH / 2 * min(scale, 1.0)
        return float(np.mean(forth < reach)), float(np.mean(back < reach))

    def holds(self, pose: Array) -> bool:
        overlaps = self.overlaps(pose)
        return max(overlaps) >= _ENOUGH[0] and min(overlaps) >= _ENOUGH[1] and sum(overlaps) >= _ENOUGH[2]

    def apart(self, first: Array, second: Array) -> float:
        """How far two poses differ, in radii of the smaller shape."""
        points = self.candidate.coarse.points
        return separation(first, second, points) / min(1.0, scale_of(first))

    def _judge(self, lead: Lead) -> Callable[[Array], Verdict]:
        # Bend the shape that is covered onto the one that covers it, and the same one for every pose.
        reverse = lead.overlaps[1] > lead.overlaps[0] + 0.05
        judge = Judge(self.reference, self.candidate) if reverse else Judge(self.candidate, self.reference)

        def verdict_on(start: Array) -> Verdict:
            verdict = judge(np.linalg.inv(start) if reverse else start)
            pose = np.linalg.inv(verdict.pose) if reverse else verdict.pose
            return Verdict(pose, verdict.cost - _OVERLAP * sum(self.overlaps(pose)) / 2)

        return verdict_on

    def find(self, offered: Array | None = None) -> Found:
        """The best pose. One that is `offered` wins unless another is clearly better."""
        leads = self._search.leads(_FINALISTS)
        judge = self._judge(leads[0])
        verdicts = [judge(lead.pose) for lead in leads if sum(lead.overlaps) >= 0.7 * sum(leads[0].overlaps)]
        for _ in range(2):  # A rough lead needs more than one bend before it shows what it is worth.
            least = min(verdict.cost for verdict in verdicts)
            if sum(verdict.cost < least + _CONTENDING for verdict in verdicts) > 1:
                verdicts = [judge(v.pose) if v.cost < least + _CONTENDING else v for v in verdicts]
        best = min(verdicts, key=lambda verdict: verdict.cost)
        stays = False
        if offered is not None:
            own = judge(offered)
            stays = self.apart(best.pose, offered) < DISTINCT / 2 or (
                own.cost < best.cost + _MARGIN and self.apart(own.pose, offered) < DISTINCT
            )
        poses = [offered if offered is not None and stays else best.pose]
        for verdict in sorted(verdicts, key=lambda verdict: verdict.cost):
            if verdict.cost < best.cost + _MARGIN and all(self.apart(pose, verdict.pose) > DISTINCT for pose in poses):
                poses.append(verdict.pose)
        if not stays:
            return Found(self.polish(best.pose), poses[1:])
        agreement = paint_agreement(self.reference, self.candidate)
        if agreement and self.apart(best.pose, poses[0]) < DISTINCT:
            # A fit from where it lay can catch on the facets of a round mesh, short of where the paint agrees.
            polished = self.polish(best.pose)
            if agreement(polished) > max(agreement(poses[0]) + 0.01, 0.9):
                poses[0] = polished
        return Found(poses[0], poses[1:])

    def nearby(self, pose: Array, *, scaled: bool = True) -> Array:
        """The best pose that can be reached from this one without a search."""
        return self.polish(pose, spread=0.15, scaled=scaled, leashed=False)

    def is_fragment(self, pose: Array, searched: Array) -> bool:
        """Whether one shape is a small piece that lies closely on the other, which no search would find.

        So is a statue with less ground round it than the reference has, which the search would enlarge to cover all
        that ground. A whole wall in the wrong unit also lies closely on a corner of the true one, but the `searched`
        pose fits it clearly better.
        """
        if min(self.overlaps(pose)) >= 0.3 and abs(np.log(scale_of(searched) / scale_of(pose))) < 0.1:
            return False

        def misfits(trial: Array) -> Array:
            """From the piece, in its own radii."""
            if scale_of(pose) < 1:
                return gaps(self.candidate, self.reference, trial) / scale_of(trial)
            return gaps(self.reference, self.candidate, np.linalg.inv(trial)) * scale_of(trial)

        own = misfits(pose)
        beaten = self.holds(searched) and misfits(searched).mean() + 1e-6 < 0.8 * own.mean()
        return bool(np.median(own) < 0.02 and not beaten)

    def polish(self, pose: Array, *, spread: float = 0.05, scaled: bool = True, leashed: bool = True) -> Array:
        pose, stiffness = refine(self.reference, self.candidate, pose, spread=spread, scaled=scaled, leashed=leashed)
        settled = settle_by_colour(self.reference, self.candidate, pose, stiffness if scaled else stiffness[:6, :6])
        if settled is None:
            return pose
        return refine(self.reference, self.candidate, settled, spread=0.002, scaled=scaled)[0]
