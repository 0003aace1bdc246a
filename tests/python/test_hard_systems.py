"""Square systems on which a direct solver can go wrong unseen, or give the wrong reason."""

import copy
import pickle

import pytest
from kinds import ours
from spargel import linalg
from square_systems import matrix


@pytest.mark.parametrize("factorize", [linalg.factorize, linalg.qr])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_factorization_refuses_to_be_copied(factorize, duplicate):
    with pytest.raises(TypeError, match="pickle the matrix"):
        duplicate(factorize(ours(matrix("general"), "cpu")))
