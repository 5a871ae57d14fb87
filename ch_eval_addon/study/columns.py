"""The columns of a study's `scores.csv`, beside those of its factors."""

from dataclasses import dataclass

from ..metrics import SCORES, Score

PAPER_SCORES = ["psnr_masked", "ssim_masked", "lpips_masked", "niqe_masked", "brisque_masked", "hausdorff", "rms"]
FACTS = (
    *("cell", "reference", "status", "error", "name", "model_id", "shape_id", "alignment", "scale"),
    *("generated", "units", "diagonal", "tolerance", "verdict", "look", "hidden_share", "unseen_share"),
    *("scale_fitted", "identical_views", "left_out_share", "test_view"),
)


@dataclass(frozen=True)
class Column:
    score: Score
    family: str  # "geometry" or "image"
    visible: bool = False  # of the surface that can be seen from outside

    @property
    def unit(self) -> str:
        return self.score.unit

    @property
    def has_size(self) -> bool:
        return self.unit in ("length", "area")

    @property
    def comparable(self) -> str:
        """The column that holds this score in the form that objects of any size and unit share."""
        return self.score.key + "_visible" * self.visible + "_relative" * self.has_size


def _columns() -> dict[str, Column]:
    columns = {score.key: Column(score, family) for family, scores in SCORES.items() for score in scores}
    columns |= {f"{score.key}_visible": Column(score, "geometry", True) for score in SCORES["geometry"]}
    return columns | {column.comparable: column for column in columns.values()}


COLUMNS = _columns()
