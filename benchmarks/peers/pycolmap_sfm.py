"""pycolmap's Structure from Motion with its default options, on a job's training views."""

import json
import sys
from pathlib import Path

import pycolmap

folder = Path(sys.argv[1])
images, database = folder / "views" / "train", folder / "peer.db"
pycolmap.extract_features(database, images)
pycolmap.match_exhaustive(database)
models = pycolmap.incremental_mapping(database, images, folder / "peer")
registered = max((model.num_reg_images() for model in models.values()), default=0)
(folder / "peer.json").write_text(json.dumps({"registered": registered}))
