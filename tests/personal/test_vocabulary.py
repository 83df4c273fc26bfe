from chimein.personal.vocabulary import TermVocabulary
from chimein.text import tokenise


def test_a_saved_vocabulary_keeps_the_stop_words_of_its_fit():
    contents = TermVocabulary.of(tokenise(["the computer and the telescope"]), 1).to_contents()
    words = ["the", "computer", "telescope"]
    assert TermVocabulary.from_contents(contents).terms_of(words) == [None, "comput", "telescop"]
    del contents["stop_words"]
    assert TermVocabulary.from_contents(contents).terms_of(words) == [None, None, "telescop"]
