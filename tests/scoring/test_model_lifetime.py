import gc
import weakref

from spamfilter import Settings
from spamfilter.scoring.explanation import explain_documents
from spamfilter.sources.document import Document


def test_a_replaced_model_is_freed_without_a_garbage_collection(trained, sample):
    """Collections are rare in the daemon, so a reference cycle would retain every old model."""
    documents, references = list(map(Document, sample["New"])), []
    gc.disable()
    try:
        for _ in range(2):
            scorer = trained.load_scorer()
            references.append(weakref.ref(scorer.vocabulary.terms.base))
            explain_documents(scorer, Settings(), documents)
        assert references[0]() is None
    finally:
        gc.enable()
