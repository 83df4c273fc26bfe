"""Personal language models, enriched from friends' posts (Huang et al. 2016).

`PersonalLanguageModel` is the public class. A model that has an `Index` of its own uses the pieces:

    parameters = learn(index, before=row, seed=0)    # Later, parameters.recounted(index).
    documents = DocumentTerms.of(index, parameters)  # Later, documents.following(index).
    work = Workspace.of(own=24, friends=24, terms=48)  # One per thread.
    left = enrich(index.view, documents.view, parameters.weights, member, moment, work)  # Also in kernels.
    slot = slot_of(work.keys, term)                    # If work.keys[slot] == term, then P'[u](term) is:
    work.mass[slot, OWN] + work.mass[slot, FRIENDS] + left * documents.view.probability[term]
    documents.spellings(terms, rows), profile_of(documents, member)  # For people to read.
"""

from chimein.personal.attribution import Guess
from chimein.personal.document_terms import DocumentTerms, DocumentTermsView
from chimein.personal.learning import learn
from chimein.personal.live import Workspace, enrich, gather
from chimein.personal.member import MemberModel
from chimein.personal.mixing import FRIENDS, OWN
from chimein.personal.model import PersonalLanguageModel
from chimein.personal.neighbourhood import Neighbourhood
from chimein.personal.parameters import Parameters
from chimein.personal.profile import LanguageProfile, profile_of

__all__ = [
    "FRIENDS",
    "OWN",
    "DocumentTerms",
    "DocumentTermsView",
    "Guess",
    "LanguageProfile",
    "MemberModel",
    "Neighbourhood",
    "Parameters",
    "PersonalLanguageModel",
    "Workspace",
    "enrich",
    "gather",
    "learn",
    "profile_of",
]
