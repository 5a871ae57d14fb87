"""LAS and LAZ point clouds, in the unit of their coordinate system."""

import math
import struct
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import pyproj

from ...errors import InputError
from ..limits import check_size
from ..model import Surface, cloud

_CHUNK = 2**26  # bytes read at a time, so that a count that lies claims no memory
_MODEL_TYPE, _LINEAR_UNIT, _VERTICAL_SYSTEM, _VERTICAL_UNIT = 1024, 3076, 4096, 4099  # GeoTIFF's keys
_PROJECTED, _GEOGRAPHIC = 1, 2


def decode(path: Path) -> Surface:
    size = path.stat().st_size
    with path.open("rb") as file:
        signature, start, records = struct.unpack("<4s92xII", file.read(104))
    if signature != b"LASF" or not 54 * records <= start <= size:  # laspy would read billions of empty records.
        raise InputError("cut short, or not a LAS file")
    with laspy.open(path, read_evlrs=False) as reader:
        header, parts, count = reader.header, [np.zeros((0, 3))], 0
        _check_length(header, size)
        reader.read_evlrs()
        for chunk in reader.chunk_iterator(_CHUNK // header.point_format.size):
            parts.append(np.stack([chunk.x, chunk.y, chunk.z], axis=1)[~np.asarray(chunk.withheld, bool)])
            count += len(chunk)
    if count != header.point_count:
        raise InputError(f"the file is cut short: it has {count:,} of its {header.point_count:,} points")
    points, (across, up) = np.concatenate(parts), _units(header)
    notes = [f"{count - len(points)} points that the file marks as withheld were dropped."] * (count > len(points))
    steps = np.abs(header.scales)
    if across and up and across != up:
        points[:, 2] *= up / across
        steps[2] *= up / across
        notes.append("Its heights were converted to the unit of its eastings and northings.")
    return cloud(points, metres_per_unit=across, notes=tuple(notes), rounding=float(steps.max()))


def _check_length(header: Any, size: int) -> None:
    check_size(points=header.point_count)
    if header.number_of_evlrs and header.start_of_first_evlr + 60 * header.number_of_evlrs > size:
        raise InputError("the file is cut short: the records at its end are missing")
    if not header.are_points_compressed:
        later = (header.start_of_first_evlr * bool(header.number_of_evlrs), header.start_of_waveform_data_packet_record)
        end = min(offset for offset in (*later, size) if offset > header.offset_to_point_data or offset == size)
        held = (end - header.offset_to_point_data) // header.point_format.size
        if held != header.point_count:
            raise InputError(f"cut short or damaged: it declares {header.point_count:,} points and holds {held:,}")


def _units(header: Any) -> tuple[float | None, float | None]:
    """Metres in a horizontal and in a vertical unit, where the file says."""
    keys = {key.id: key.value_offset for record in header.vlrs.get("GeoKeyDirectoryVlr") for key in record.geo_keys}
    try:
        system = header.parse_crs()
        heights = pyproj.CRS(keys[_VERTICAL_SYSTEM]) if 5600 <= keys.get(_VERTICAL_SYSTEM, 0) < 32767 else None
    except pyproj.exceptions.CRSError:
        system = heights = None
    if keys.get(_MODEL_TYPE) == _PROJECTED and system and system.is_geographic:
        system = None  # That is only the datum of a projection with no code of its own.
    if system.is_geographic if system else keys.get(_MODEL_TYPE) == _GEOGRAPHIC:
        raise InputError("its coordinates are degrees of longitude and latitude; project them first, such as to UTM")
    axes = [axis.unit_conversion_factor for each in (system, heights) if each for axis in each.axis_info]
    named = {int(unit.code): unit.conv_factor for unit in pyproj.get_units_map("EPSG", "linear").values()}
    across = named.get(keys.get(_LINEAR_UNIT, 0), axes[0] if system else None)
    up = named.get(keys.get(_VERTICAL_UNIT, 0), axes[-1] if heights or len(axes) > 2 else None)
    return across, across if across and up and math.isclose(across, up) else up
