"""scripts/racecheck keeps its books, with a stand-in for compute-sanitizer, which needs a GPU."""

import os

from conftest import BUILD, ROOT, run

STAND_IN = """#!/usr/bin/env bash
echo "${!#}" >>calls
case ${!#} in
dots_ride_on_every_tile_of_a_stencil) echo "1 passed, 0 failed, 0 skipped" ;;
files_ignore_the_locale) echo "0 passed, 0 failed, 1 skipped" ;;
the_progress_callback_can_cancel) echo "1 passed, 0 failed, 0 skipped"; exit 1 ;;
every_allocation_may_fail) exec sleep 60 ;;
esac
"""
OUTCOMES = {
    "dots_ride_on_every_tile_of_a_stencil": "clean",
    "files_ignore_the_locale": "skipped",
    "the_progress_callback_can_cancel": "failed",
    "every_allocation_may_fail": "unfinished",
}


def racecheck(names, status):
    pattern = f"^({'|'.join(names)})$"
    run(ROOT / "scripts/racecheck", BUILD, "logs", "2", "2", pattern, status=status)


def test_racecheck_names_each_outcome_and_repeats_what_was_not_clean(tmp_path, monkeypatch):
    (tmp_path / "compute-sanitizer").write_text(STAND_IN)
    (tmp_path / "compute-sanitizer").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    clean, skipped, failed, unfinished = OUTCOMES
    racecheck([clean, unfinished], status=1)
    racecheck([clean, failed], status=1)
    racecheck([clean, skipped], status=0)
    assert set(os.listdir("logs")) == {f"{name}.{end}" for name, end in OUTCOMES.items()}
    assert sorted((tmp_path / "calls").read_text().split()) == sorted(OUTCOMES)
    os.utime(f"logs/{clean}.clean", (0, 0))  # as if from before the suite was built
    racecheck([clean], status=0)
    assert (tmp_path / "calls").read_text().split().count(clean) == 2
