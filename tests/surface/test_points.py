"""Point clouds as scanners, survey programs and spreadsheets save them."""

import numpy as np
import pytest
from deliveries import cartesian, write_e57, write_las
from plyfile import PlyData, PlyElement

from ch_eval_addon.errors import InputError
from ch_eval_addon.surface.formats import read_mesh, read_surface, xyz

LOCAL = np.array([[0.001, 0.002, 0.003], [12.5, 0.25, 1], [3.125, 7, -2.004], [1, 2, 3]])
SURVEY = (LOCAL + np.array([500_000, 4_649_776, 120])).round(3)
US_FOOT = 1200 / 3937


@pytest.mark.parametrize(
    ("name", "written", "unit", "heights"),
    [
        ("théâtre.las", {"system": "EPSG:32633", "version": "1.2"}, 1, 1),
        ("bare.LAZ", {}, None, 1),
        ("feet.laz", {"system": "EPSG:2263"}, US_FOOT, 1),
        ("mixed.laz", {"system": "EPSG:32633+6360"}, 1, US_FOOT),
        (
            "keys.las",
            {"version": "1.2", "keys": {1024: 1, 2048: 4269, 3072: 32767, 3076: 9002, 4099: 9001}},
            0.3048,
            1 / 0.3048,
        ),
    ],
)
def test_las_keeps_its_millimetres_and_takes_its_unit_from_its_coordinate_system(
    tmp_path, name, written, unit, heights
):
    surface = read_surface(write_las(tmp_path / name, SURVEY, withheld=1, **written))
    assert surface.is_cloud and not surface.has_colour
    assert surface.vertices == pytest.approx(SURVEY[1:] * [1, 1, heights], abs=1e-8)
    assert surface.metres_per_unit == (unit and pytest.approx(unit, rel=1e-9))
    assert surface.rounding == pytest.approx(0.001 * max(heights, 1))


def test_las_in_degrees_is_refused(tmp_path):
    with pytest.raises(InputError, match="degrees"):
        read_surface(write_las(tmp_path / "a.las", LOCAL, "EPSG:4326"))


def test_each_scan_of_an_e57_file_is_put_at_its_pose(tmp_path):
    # A quarter turn about z, with the numbers in an unusual order.
    pose = {
        "translation": {"z": 120, "y": 4_649_776, "x": 500_000},
        "rotation": {"x": 0, "y": 0, "z": 0.5**0.5, "w": 0.5**0.5},
    }
    spherical = {"sphericalRange": [2, 5], "sphericalAzimuth": [np.pi / 2, 0], "sphericalElevation": [0, np.pi / 2]}
    scans = (cartesian(LOCAL) | {"cartesianInvalidState": [0, 0, 0, 2]}, pose), (spherical, None)
    surface = read_surface(write_e57(tmp_path / "église.e57", *scans))
    turned = [[500_000 - y, 4_649_776 + x, 120 + z] for x, y, z in LOCAL[:3]]
    assert surface.vertices == pytest.approx(np.array([*turned, [0, 2, 0], [0, 0, 5]]), abs=1e-8)
    assert surface.metres_per_unit == 1


@pytest.mark.parametrize("text", [False, True])
def test_a_ply_without_faces_is_a_cloud_less_its_repeated_and_empty_points(tmp_path, text):
    rows = np.array([*map(tuple, SURVEY), tuple(SURVEY[0]), (np.nan,) * 3], [(axis, "f8") for axis in "xyz"])
    PlyData([PlyElement.describe(rows, "vertex")], text=text).write(tmp_path / "a.ply")
    surface = read_surface(tmp_path / "a.ply")
    assert (surface.vertices.tolist(), surface.is_cloud, surface.metres_per_unit) == (SURVEY.tolist(), True, None)
    with pytest.raises(InputError, match="no faces"):
        read_mesh(tmp_path / "a.ply")


def table(row, decimal="."):
    return "".join(row.format(*(f"{v:.3f}".replace(".", decimal) for v in p), n=n + 1) for n, p in enumerate(SURVEY))


SAVED = {
    "plain.xyz": table("{} {} {}\n"),
    "Vue générale.xyz": "\ufeff" + table("{} {} {} 255 128 0\r\n"),
    "padded.txt": "# from the scanner\n\n" + table("  {}   {}\t{}  \n").rstrip(),
    "old mac.csv": table("{},{},{}\r"),
    "spaced.csv": table("{}, {}, {}\n"),
    "excel.csv": "\ufeffX,Y,Z,Note\r\n" + table('{},{},{},"wall, north"\r\n') + ",,,\r\n,,,\r\n",
    "quoted.csv": '"x","y","z"\n' + table('"{}","{}","{}"\n'),
    "german.csv": "sep=;\r\nRechts;Hoch;Höhe\r\n" + table("{};{};{}\r\n", ","),
    "french.csv": table('"{}","{}","{}"\n', ","),
    "tabs.tsv": table("{}\t{}\t{}\t\n", ","),
    "comma.xyz": table("{} {} {}\n", ","),
    "station.csv": "Point,Northing,Easting,Elevation\n" + table("P{n},{1},{0},{2}\n"),
    "numbered.txt": "ID X Y Z\n" + table("{n} {} {} {}\n"),
    "cloudcompare.asc": "//X,Y,Z,R,G,B\n4\n" + table("{},{},{},1,2,3\n"),
    "leica.pts": "1\n" + table("{} {} {} -1024 1 2 3\n").replace("\n", "\n3\n", 1),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name].encode())
    surface = read_surface(tmp_path / name)
    assert (surface.vertices.tolist(), surface.metres_per_unit) == (SURVEY.tolist(), None)


def test_a_heading_may_give_the_unit_and_need_not_be_utf8(tmp_path):
    (tmp_path / "a.csv").write_bytes(("X (mm);Y (mm);Z [mm];Intensité\n" + table("{};{};{};7\n", ",")).encode("cp1252"))
    surface = read_surface(tmp_path / "a.csv")
    assert (surface.vertices.tolist(), surface.metres_per_unit) == (SURVEY.tolist(), 0.001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("{}\t{}\t{}\r\n").encode("utf-16"), "UTF-16"),
        (b'"500,000.1","4,649,776.2",3\n' * 3, "thousands separators"),
        (b"500.000,1;4.649.776,2;3\n" * 3, "thousands separators"),
        (b"500 000,1;649 776,2;3,5\n" * 3, "thousands separators"),
        (b"1,234\t5,678\t9,012\n" * 3, "decimals or thousands"),
        (table("{n},{},{},{}\n").encode(), "point numbers"),
        (table("{},{},{}\n", ",").encode(), "decimal commas"),
        (b"lon,lat,height\n12.49,41.89,20\n", "degrees"),
        (b"1;2;3\n4;#REF!;6\n7;8;9\n", "line 2"),
        (b"1;2;3\n#N/A;5;6\n7;8;9\n", "line 2"),
        (b"1\t2\t3\t9\n4\t\t6\t9\n2\t8\t9\t9\n", "line 2"),
        (b"1;;3\n4;5;6\n7;8;9\n1;1;1\n", "line 1"),
        (b"1,5;2,5;3\n1.234;5;6\n7;8;9\n", "line 2"),
        (table("{} {} {} 1 2 3\n").encode()[:-9], "cut short"),
        (b"5\n" + table("{} {} {}\n").encode(), "declares 5 points and holds 4"),
        (b"Dear colleague,\nthe scan follows.\n", "no row of three numbers"),
    ],
)
def test_text_that_could_be_misread_names_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv: .*{cause}"):
        read_surface(tmp_path / "a.csv")


def test_text_is_the_same_across_blocks(tmp_path, monkeypatch):
    points = np.random.default_rng(0).normal(size=(300, 3))
    np.savetxt(tmp_path / "a.xyz", points)
    monkeypatch.setattr(xyz, "_BLOCK", 500)
    assert read_surface(tmp_path / "a.xyz").vertices.tolist() == points.tolist()


@pytest.mark.parametrize(
    ("name", "count", "unit"),
    [
        ("e57_pump.e57", 155_201, 1),
        ("las_utm_autzen.las", 1065, 1),
        ("laz_simple.laz", 1065, None),
        ("ply_points_openmvs_sparse.ply", 12_683, None),
        ("xyz_agisoft.xyz", 100, None),
    ],
)
def test_real_clouds(data, name, count, unit):
    surface = read_surface(data / "formats" / name)
    dropped = sum(int(note.split()[0]) for note in surface.notes)
    assert (len(surface.vertices) + dropped, surface.is_cloud, surface.metres_per_unit) == (count, True, unit)


@pytest.mark.parametrize("cell", ["n/a", "#REF!"])
def test_a_spoilt_first_point_is_not_taken_for_a_heading(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f"X,Y,Z\n{cell},0.5,0.25\n1.5,2.5,3.5\n4.5,5.5,6.5\n")
    with pytest.raises(InputError, match="line 2"):
        read_surface(tmp_path / "a.csv")
