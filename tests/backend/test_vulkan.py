"""The command on Vulkan: without a loader or a driver, and under the Apple profile."""

import os

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from conftest import BUILD, report, run, spargel


def environment(**variables):
    return {**os.environ, **variables}


APPLE = environment(SPARGEL_VULKAN_PROFILE="apple")
ON_VULKAN = ("--backend", "vulkan")


@pytest.fixture(autouse=True)
def with_vulkan():
    if all(device["backend"] != "vulkan" for device in report("devices")["devices"]):
        pytest.skip("there is no vulkan device")


def test_without_a_driver_the_other_back_ends_work():
    bare = environment(VK_DRIVER_FILES="absent.json", VK_ICD_FILENAMES="absent.json")
    assert report("solve", "gallery:poisson2d:5", env=bare)["backend"] != "vulkan"
    done = spargel("solve", "gallery:poisson2d:5", *ON_VULKAN, env=bare, status=2)
    assert "no Vulkan driver" in done.stderr


def test_without_a_loader_the_other_back_ends_work(tmp_path):
    if os.uname().sysname != "Linux":
        pytest.skip("the loader is hidden in Linux's way")
    assert "vulkan" not in run("ldd", BUILD / "spargel").stdout
    (tmp_path / "libvulkan.so.1").touch()
    bare = environment(LD_LIBRARY_PATH=f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    assert "loader is not installed" in spargel("devices", env=bare).stdout
    assert report("solve", "gallery:poisson2d:5", env=bare)["converged"]


def test_a_mistyped_profile_is_named():
    wrong = environment(SPARGEL_VULKAN_PROFILE="appel")
    assert "'appel'" in spargel("info", "gallery:ones:2", *ON_VULKAN, env=wrong, status=2).stderr


def test_the_apple_profile_hides_double_precision():
    assert "[apple profile]" in spargel("devices", env=APPLE).stdout
    words = ("multiply", "gallery:poisson1d:3", "gallery:ones:3", "-o-", *ON_VULKAN)
    assert "no double precision" in spargel(*words, env=APPLE, status=2).stderr
    assert spargel(*words, "--dtype", "f32", env=APPLE).stdout.split()[-3:] == ["1", "0", "1"]


@pytest.mark.parametrize("name", ["Dubcova1", "sherman5", "young1c"])
def test_single_precision_iterations_give_ten_digits_and_say_so(matrices, name):
    path = matrices / f"{name}.mtx.gz"
    result = report("solve", path, "--rtol", 1e-10, "-o", "x.mtx", *ON_VULKAN, env=APPLE)
    assert result["refined"]
    assert result["iteration_dtype"] in ("f32", "cf32")
    matrix = scipy.io.mmread(path, spmatrix=False).tocsr()
    b = matrix @ np.ones(matrix.shape[1])
    x = scipy.io.mmread("x.mtx").ravel()
    assert np.linalg.norm(b - matrix @ x) <= 1e-10 * np.linalg.norm(b)


def test_a_system_beyond_single_precision_is_named():
    scipy.io.mmwrite("A.mtx", scipy.linalg.hilbert(9))
    scipy.io.mmwrite("b.mtx", (-1.0) ** np.arange(9)[:, None])
    words = ("solve", "A.mtx", "b.mtx", "--maxiter", 10000)  # which keeps QR out of it
    text = spargel(*words, *ON_VULKAN, env=APPLE, status=1).stdout
    assert "f32 iterations on the device, refined in f64" in text
    assert "too ill-conditioned" in text
