"""Detections against other views and frames, with networks that take red for a person."""

import pytest
from graphs import ALL, BLUE, RED, make_model
from scenes import BLUE as BLUE_PAINT
from scenes import angles_from, scene

OPERATOR, PASSER = (180, -50, 15), (90, 0, 6)


def cover(project, stem, disc):
    return project.excluded(f"02_masks/{stem}.png")[angles_from(*disc[:2]) < disc[2] - 2].mean()


def model(tmp_path, objects, **options):
    return "--mask-model", make_model(tmp_path / "m.onnx", objects, **options), "--mask-imgsz", 128


def test_someone_missed_between_two_frames_is_filled_in(project, red):
    frames = {"a1": scene(OPERATOR, PASSER), "a2": scene(), "a3": scene(OPERATOR)}
    said = project.add(**frames, a4=scene(), b1=scene(OPERATOR)).mask(*red)
    assert "In 1 frame, someone was filled in" in said and "missed, in a2" not in said
    assert cover(project, "a2", OPERATOR) == 1
    assert cover(project, "a2", PASSER) == cover(project, "a4", OPERATOR) == 0
    project.add(a3=scene())
    assert "Searching 1 frame " in project.mask()
    assert cover(project, "a2", OPERATOR) == 0


@pytest.mark.usefixtures("runtime")
def test_a_low_score_counts_only_near_someone_in_a_neighbour(project, tmp_path):
    stepped, far = (94, 0, 6), (-90, 0, 6)
    project.add(a1=scene(PASSER), a2=scene((*stepped, BLUE_PAINT), (*far, BLUE_PAINT)))
    project.mask(
        *model(
            tmp_path,
            [(ALL, (0.9, 0, 0), RED), ((0, 30, 128, 90), (0.25, 0, 0), BLUE)],
            end_to_end=True,
        )
    )
    assert (cover(project, "a2", stepped), cover(project, "a2", far)) == (1, 0)


@pytest.mark.usefixtures("runtime")
def test_luggage_goes_with_its_owner(project, tmp_path):
    pulled, left = (80, -4, 5, BLUE_PAINT), (-90, 0, 5, BLUE_PAINT)
    objects = [(ALL, (0.9, 0, 0), RED), (ALL, (0, 0.9, 0), BLUE)]
    names = "{0: 'person', 1: 'suitcase', 2: 'cat'}"
    project.add(a=scene(PASSER, pulled, left)).mask(*model(tmp_path, objects, names=names))
    assert (cover(project, "a", pulled), cover(project, "a", left)) == (1, 0)


def test_masks_that_were_made_without_checks_stay_until_asked(project, red):
    project.add(a1=scene(OPERATOR), a2=scene(), a3=scene(OPERATOR)).mask(*red, "--no-mask-check")
    before = project.stamps()
    assert "Searching" not in project.run("masks", *red, "--reset-options")
    assert project.stamps() == before and cover(project, "a2", OPERATOR) == 0
    assert "Searching 3 frames" in project.mask("--mask-check")
    assert cover(project, "a2", OPERATOR) == 1
