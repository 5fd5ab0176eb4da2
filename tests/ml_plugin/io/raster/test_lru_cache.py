"""`LruCache` stays within its byte limit."""

from maxlik.ml_plugin.io.raster.lru_cache import LruCache


def test_lru_cache_evicts_the_least_recently_used_value():
    cache = LruCache(max_bytes=10)
    cache.put_value("a", 1, n_bytes=4)
    cache.put_value("b", 2, n_bytes=4)
    assert cache.get_value("a") == 1
    cache.put_value("c", 3, n_bytes=4)
    assert [key in cache for key in "abc"] == [True, False, True]
    assert cache.n_bytes == 8


def test_lru_cache_counts_the_bytes_of_replaced_removed_and_oversized_values():
    cache = LruCache(max_bytes=10)
    cache.put_value("a", 1, n_bytes=4)
    cache.put_value("a", 2, n_bytes=6)
    assert cache.n_bytes == 6
    assert cache.remove_value("a") == 2
    cache.put_value("b", 3, n_bytes=11)
    assert cache.get_value("b") is None
    assert cache.n_bytes == 0
