import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

import vaxx
from vaxx.estimator import as_evidence
from vaxx.network import neighbours, propagation
from vaxx.network.closeness import context_closeness
from vaxx.systems.stacking import NETWORK_SOURCES


def by_networkx(edges, labelled, users, directed):
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph if directed else nx.Graph)
    graph.add_nodes_from(users)
    sets = [set(labelled["user_id"][labelled["label"] == stance]) for stance in vaxx.STANCES]
    rows = []
    for user in users:
        hops = nx.shortest_path_length(graph, user)
        rows.append(
            [np.mean([hops.get(i, 100) ** -2.0 for i in each - {user}] or [0]) for each in sets]
        )
    return rows


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("n_users", "n_edges", "n_labels"),
    [(5, 0, 4), (8, 20, 2), (40, 30, 40), (200, 260, 150), (900, 1500, 1500)],
)
@pytest.mark.parametrize("seed", range(3))
def test_closeness_equals_networkx(seed, n_users, n_edges, n_labels, directed):
    """Random draws give self-loops, repeats, islands, absentees and two-stance users."""
    rng = np.random.default_rng(seed)
    edges = pd.DataFrame(
        rng.integers(n_users, size=(n_edges, 2)).astype(str), columns=["source", "target"]
    )
    edges = pd.concat([edges, edges[:3], edges[:2].assign(target=edges["source"][:2])])
    authors = rng.integers(n_users + 3, size=n_labels).astype(str)
    labelled = pd.DataFrame({"user_id": authors, "label": rng.choice(vaxx.STANCES, n_labels)})
    users = rng.integers(n_users + 5, size=40).astype(str).tolist()
    expected = by_networkx(edges, labelled, users, directed)
    found = vaxx.stance_closeness(edges, labelled, users, directed)
    assert found.index.tolist() == users and tuple(found.columns) == vaxx.STANCES
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    from_context = context_closeness(
        vaxx.Context(edges), None, labelled, users, vaxx.STANCES, directed
    )
    np.testing.assert_allclose(from_context, expected, rtol=1e-12)


def test_closeness_along_a_path_longer_than_100():
    edges = pd.DataFrame({"source": range(300), "target": range(1, 301)})
    labelled = pd.DataFrame({"user_id": [300, None], "label": ["FAVOR", "FAVOR"]})
    found = vaxx.stance_closeness(edges, labelled, [0, None])["FAVOR"]
    assert found.tolist() == pytest.approx([300**-2, 100**-2])


@pytest.fixture
def club():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda n: f"{n:02}")
    labelled = pd.DataFrame({"user_id": ["00", "33"], "text": "", "label": ["AGAINST", "FAVOR"]})
    return graph, vaxx.Context(nx.to_pandas_edgelist(graph)), labelled


def judged(kind, club):
    graph, context, labelled = club
    source = kind(context).fit(labelled, pd.Categorical(labelled["label"], vaxx.STANCES))
    return source.evidence(pd.DataFrame({"user_id": [*sorted(graph), "stranger", None]}))


@pytest.mark.parametrize("kind", NETWORK_SOURCES.values())
def test_a_source_is_silent_on_strangers_and_on_a_class_that_nobody_holds(club, kind):
    evidence = judged(kind, club)
    assert not evidence[-2:].any() and not evidence[:, 2].any() and evidence[:-2].any()


def test_handles_match_whatever_their_at_and_case_but_ids_stay_exact():
    ids = ["UCaaaaaaaaaaaaaaaaaaaaaB", "UCaaaaaaaaaaaaaaaaaaaaab"]
    edges = pd.DataFrame(
        {"source": ["@Ana", "ana", "ANA", ids[0]], "target": ["bo", "@Cy", "@ana", "Bo"]}
    )
    assert vaxx.Context(edges).degree(["Ana", "@BO", "cy", *ids]).tolist() == [2, 2, 1, 1, 0]
    labelled = pd.DataFrame({"user_id": ["@BO", "CY"], "label": ["pro", "anti"]})
    found = vaxx.stance_closeness(edges, labelled, ["@Cy"])
    assert found.to_dict("index") == {"@Cy": {"anti": 0, "pro": 0.25}}
    tweets = pd.DataFrame({"user_id": ["@Ana", "ana", *ids], "text": list("wxyz")})
    assert sorted(f.test.tolist() for f in vaxx.author_folds(tweets, 4)) == [[0, 1], [2], [3]]


def test_profiles_equal_scikit_learn(club):
    graph, context, _ = club
    counts = nx.to_numpy_array(graph, sorted(graph), weight=None) + np.eye(34)
    shared = counts.sum(axis=0) > 2
    expected = np.zeros((34, 34))
    expected[:, shared] = TfidfTransformer().fit_transform(counts[:, shared]).toarray()
    assert not shared.all()
    np.testing.assert_allclose(neighbours.profiles(context.graph()).toarray(), expected, atol=1e-6)


def test_propagation_equals_powers_of_the_normalised_graph(club):
    graph, context, labelled = club
    flow = np.eye(34) - nx.normalized_laplacian_matrix(graph, sorted(graph), weight=None).toarray()
    received = sum(np.linalg.matrix_power(0.8 * flow, hop) for hop in range(1, 7))[:, [0, 33]]
    expected = as_evidence(received / received.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(judged(propagation.Propagation, club)[:-2, :2], expected, atol=1e-4)


@pytest.mark.parametrize("kind", [neighbours.Neighbours, neighbours.Embedding])
def test_neighbours_recover_the_clubs_split(club, kind):
    graph, sides = club[0], judged(kind, club)[:-2, :2].argmax(axis=1)
    assert np.mean(sides == [graph.nodes[n]["club"] == "Officer" for n in sorted(graph)]) > 0.85
