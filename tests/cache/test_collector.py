import gc

import pytest

from toolkit.cache.collector import collector_paused, collector_slowed


@pytest.mark.parametrize("changed", [collector_paused, collector_slowed])
def test_the_collector_is_left_as_it_was_after_overlapping_work(changed):
    def settings():
        return gc.isenabled(), gc.get_threshold()

    usual = settings()
    first, second = changed(), changed()  # as on two threads
    first.__enter__()
    second.__enter__()
    assert settings() != usual
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert settings() == usual
