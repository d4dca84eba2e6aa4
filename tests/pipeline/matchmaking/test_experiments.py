import math

import pytest

from ladderline.pipeline.matchmaking import experiments


def test_particles_approach_the_map_as_the_root_of_their_number():
    found = experiments.convergence()
    at = [found.theory[period - 1] for period in (1, 10, 50, 100)]
    assert at == pytest.approx([0.107381, 0.730474, 0.919981, 0.920049], abs=6e-7)
    assert list(found.errors) == [100, 1_000, 10_000]
    assert all(error < 0.5 / math.sqrt(size) for size, error in found.errors.items())
    assert found.slope == pytest.approx(-0.5, abs=0.1)


def test_drift_keeps_accuracy_below_persistence():
    found = experiments.ceiling()
    assert found.accuracy.pop(1.0) == pytest.approx([1] * len(found.noise))
    assert all(max(row) < persistence for persistence, row in found.accuracy.items())
    assert found.accuracy[0.95][found.noise.index(4)] == pytest.approx(0.697237, abs=6e-7)


def test_sorting_changes_learning_only_at_the_wrong_scale():
    found = experiments.invariance()
    assert found.matched_difference < 1e-12
    assert found.fixed_difference > 0.01


def test_sorting_begins_to_pay_at_the_root_of_its_cost():
    found = experiments.phase_transition(0.04)
    assert [sorting > 0 for sorting in found.formula] == [accuracy > 0.2 for accuracy in found.accuracy]
    assert found.formula == pytest.approx(found.searched, abs=1e-6)
