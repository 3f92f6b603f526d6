"""Poses from panoramas by pycolmap: its equirectangular camera, sequential matching and the global
mapper. Writes OUT/poses.csv in Gnomon's columns, and prints the seconds of each step as JSON.
"""

import argparse
import csv
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pycolmap

COLUMNS = ["name", "x", "y", "z", "qw", "qx", "qy", "qz"]  # From the camera to the world.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("images", type=Path)
    add("out", type=Path)
    add("--masks", type=Path, help="a folder with NAME.jpg.png for each NAME.jpg")
    add("--lean", action="store_true", help="1,600 pixels and 2,048 features")
    add("--cuda", action="store_true")
    add("--threads", type=int, default=-1)
    add("--check", type=Path, metavar="CSV", help="also triangulate its matches with these poses")
    add("--flat", type=Path, help="then register this folder of flat pictures")
    return parser.parse_args()


def reconstruct(
    args: argparse.Namespace, database: Path, seconds: dict[str, float]
) -> pycolmap.Reconstruction:
    """The largest model, which may be empty."""

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[step] = round(time.perf_counter() - start, 3)

    device = pycolmap.Device.cuda if args.cuda else pycolmap.Device.cpu
    machine = {"num_threads": args.threads, "use_gpu": args.cuda}
    reader = pycolmap.ImageReaderOptions(camera_model="EQUIRECTANGULAR", mask_path=args.masks or "")
    extraction = pycolmap.FeatureExtractionOptions(**machine)
    if args.lean:
        extraction.max_image_size = 1600
        extraction.sift.max_num_features = 2048
    with timed("features"):
        pycolmap.extract_features(
            database, args.images, [], pycolmap.CameraMode.SINGLE, reader, extraction, device
        )
    with timed("matching"):
        pycolmap.match_sequential(
            database, pycolmap.FeatureMatchingOptions(**machine), device=device
        )
    with timed("mapping"):
        options = pycolmap.GlobalPipelineOptions(num_threads=args.threads, random_seed=0)
        models = pycolmap.global_mapping(database, args.images, args.out, options).values()
    return max(models, key=lambda m: m.num_reg_images(), default=pycolmap.Reconstruction())


def register_flat(args: argparse.Namespace, database: Path) -> dict[str, float]:
    """Matches each with every panorama, whose poses are then held fixed."""
    start = time.perf_counter()
    machine = {"num_threads": args.threads, "use_gpu": args.cuda}
    extraction = pycolmap.FeatureExtractionOptions(**machine)
    pycolmap.extract_features(
        database, args.flat, [], pycolmap.CameraMode.AUTO, extraction_options=extraction
    )
    pairs = args.out / "pairs.txt"
    lines = (f"{a.name} {b.name}\n" for a in args.flat.iterdir() for b in args.images.iterdir())
    pairs.write_text("".join(lines))
    pairing = pycolmap.ImportedPairingOptions(match_list_path=pairs)
    pycolmap.match_image_pairs(database, pycolmap.FeatureMatchingOptions(**machine), pairing)
    options = pycolmap.IncrementalPipelineOptions(
        num_threads=args.threads, fix_existing_frames=True, extract_colors=False
    )
    models = pycolmap.incremental_mapping(
        database, args.images, args.out / "flat", options, args.out / "0"
    )
    posed = sum(i.has_pose and (args.flat / i.name).exists() for i in models[0].images.values())
    return {"posed": posed, "seconds": round(time.perf_counter() - start, 3)}


def write_poses(model: pycolmap.Reconstruction, path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for image in sorted(model.images.values(), key=lambda image: image.name):
            if image.has_pose:
                pose = image.cam_from_world().inverse()
                turn = np.roll(pose.rotation.quat, 1)
                table.writerow([Path(image.name).stem, *pose.translation, *turn])


def reprojection(args: argparse.Namespace, database: Path, poses: Path) -> dict[str, float]:
    """COLMAP triangulates its own matches, with the poses held fixed. The error is in pixels."""
    with poses.open(newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file) if row["x"]}
    model = pycolmap.Reconstruction()
    with pycolmap.Database.open(database) as db:
        model.add_camera_with_trivial_rig(db.read_all_cameras()[0])
        for known in db.read_all_images():
            if row := rows.get(Path(known.name).stem):
                numbers = np.array([row[column] for column in COLUMNS[1:]], float)
                pose = pycolmap.Rigid3d(pycolmap.Rotation3d(np.roll(numbers[3:], -1)), numbers[:3])
                image = pycolmap.Image(
                    name=known.name, camera_id=known.camera_id, image_id=known.image_id
                )
                model.add_image_with_trivial_frame(image, pose.inverse())
    if model.num_reg_images() > 1:
        options = pycolmap.IncrementalPipelineOptions(num_threads=args.threads, random_seed=0)
        model = pycolmap.triangulate_points(
            model, database, args.images, args.out / "checked", options=options
        )
    return describe(model)


def describe(model: pycolmap.Reconstruction) -> dict[str, float]:
    model.update_point_3d_errors()
    return {
        "posed": model.num_reg_images(),
        "points": model.num_points3D(),
        "observations": model.compute_num_observations(),
        "error_pixels": round(model.compute_mean_reprojection_error(), 4),
    }


def main(args: argparse.Namespace) -> None:
    pycolmap.logging.minloglevel = pycolmap.logging.ERROR.value
    (args.out / "checked").mkdir(parents=True, exist_ok=True)
    database = args.out / "database.db"
    database.unlink(missing_ok=True)
    seconds: dict[str, float] = {}
    model = reconstruct(args, database, seconds)
    write_poses(model, args.out / "poses.csv")
    result: dict[str, object] = {**describe(model), "seconds": seconds}
    if args.flat:
        result["flat"] = register_flat(args, database)
    if args.check:
        result["own_poses"] = reprojection(args, database, args.out / "poses.csv")
        result["given_poses"] = reprojection(args, database, args.check)
    print(json.dumps(result))


if __name__ == "__main__":
    main(parse_arguments())
