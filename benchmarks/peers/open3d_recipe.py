"""Runs with Open3D: the usual global registration of each pair of point sets in FOLDER, after matching their sizes."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import open3d

steps = open3d.pipelines.registration
VOXEL = 0.08  # in root-mean-square radii


def prepared(points):
    matrix, radius = np.eye(4), np.sqrt(points.var(axis=0).sum())
    matrix[:3] = np.column_stack([np.eye(3), -points.mean(axis=0)]) / radius
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).transform(matrix)
    few = cloud.voxel_down_sample(VOXEL)
    few.estimate_normals(open3d.geometry.KDTreeSearchParamHybrid(2 * VOXEL, 30))
    few.orient_normals_towards_camera_location()  # FPFH needs them to face the same way in both clouds.
    return matrix, cloud, few, steps.compute_fpfh_feature(few, open3d.geometry.KDTreeSearchParamHybrid(5 * VOXEL, 100))


def align(reference, candidate):
    start = time.perf_counter()
    to_target, target, few_target, target_features = prepared(reference)
    to_source, source, few_source, source_features = prepared(candidate)
    checks = [
        steps.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        steps.CorrespondenceCheckerBasedOnDistance(1.5 * VOXEL),
    ]
    rough = steps.registration_ransac_based_on_feature_matching(
        few_source, few_target, source_features, target_features, True, 1.5 * VOXEL,
        steps.TransformationEstimationPointToPoint(False), 3, checks, steps.RANSACConvergenceCriteria(100_000, 0.999),
    )  # fmt: skip
    scaled = steps.TransformationEstimationPointToPoint(True)
    pose = steps.registration_icp(source, target, 1.5 * VOXEL, rough.transformation, scaled).transformation
    return {"matrix": (np.linalg.inv(to_target) @ pose @ to_source).tolist(), "seconds": time.perf_counter() - start}


folder = Path(sys.argv[1])
open3d.utility.random.seed(0)
found = [align(*np.load(folder / f"{number}.npz").values()) for number in range(int((folder / "count").read_text()))]
(folder / "peer.json").write_text(json.dumps({"cases": found}))
