"""A few of the random histories."""

import pytest

from histories.history import History
from histories.steps import play


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 5])
def test_the_product_agrees_with_the_model(seed, tmp_path, database):
    play(History(seed, tmp_path, database), steps=12)
