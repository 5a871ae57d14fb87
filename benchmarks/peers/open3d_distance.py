"""Runs with Open3D: reads FOLDER/points.ply and FOLDER/mesh.ply, and finds the distances, without their signs."""

import json
import sys
import time
from pathlib import Path

import open3d

folder, start = Path(sys.argv[1]), time.perf_counter()
scene = open3d.t.geometry.RaycastingScene()
scene.add_triangles(open3d.t.io.read_triangle_mesh(str(folder / "mesh.ply")))
distances = scene.compute_distance(open3d.t.io.read_point_cloud(str(folder / "points.ply")).point.positions).numpy()
(folder / "peer.json").write_text(json.dumps({"seconds": time.perf_counter() - start, "mean": float(distances.mean())}))
