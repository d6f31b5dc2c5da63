import asyncio

from spamfilter.delivery.daemon import model_cache


def test_the_first_load_outlasts_the_reload_timeout(trained, monkeypatch):
    """On a loaded machine, the daemon would otherwise start with no model, and pass spam."""
    monkeypatch.setattr(model_cache, "_RELOAD_TIMEOUT_SECONDS", 0)
    scorer = asyncio.run(model_cache.ModelCache(trained.database, print).get_scorer())
    assert scorer.classes == ("ham", "spam")
