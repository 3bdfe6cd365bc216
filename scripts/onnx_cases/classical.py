"""ai.onnx.ml: preprocessing, linear models, support vector machines and trees."""

from collections import defaultdict
from typing import Any

import numpy as np

from .recorder import ML, Case, case

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def random_trees(c: Case, prefix: str, leaf_targets: list[list[int]]) -> dict[str, Any]:
    """A tree of random shape for each list of targets. Thresholds are halves, so that features hit them exactly."""
    lists: dict[str, list[Any]] = defaultdict(list)

    def add(name: str, **items: Any) -> None:
        for key, item in items.items():
            lists[f"{name}_{key}"].append(item)

    for tree, targets in enumerate(leaf_targets):
        depths = [0]
        for node, depth in enumerate(depths):
            is_leaf = depth > tree % 6 or (depth > 1 and c.rng.random() < 0.3)
            children = [0, 0] if is_leaf else [len(depths), len(depths) + 1]
            add("nodes", treeids=tree, nodeids=node, truenodeids=children[0], falsenodeids=children[1])
            add("nodes", modes="LEAF" if is_leaf else str(c.rng.choice(MODES)), featureids=int(c.ints(0, 4)))
            add("nodes", values=float(c.ints(-2, 3)) / 2, missing_value_tracks_true=int(c.ints(0, 2)))
            depths += [] if is_leaf else [depth + 1] * 2
            for target in targets if is_leaf else []:
                add(prefix, treeids=tree, nodeids=node, ids=target, weights=c.rng.uniform(-1, 1) / len(leaf_targets))
    return dict(lists, domain=ML)


@case
def trees(c: Case) -> None:
    """Forests and boosted trees with every kind of test, missing values, and one score for two classes."""
    c.opsets[ML] = 3
    x = c.input("x", np.float32, ["rows", 4])

    def classify(targets: list[list[int]], **attributes: Any) -> list[str]:
        return c.TreeEnsembleClassifier(x, outputs=2, **random_trees(c, "class", targets), **attributes)

    boosted = {"classlabels_strings": ["a", "b", "c"], "base_values": [0.1, 0.2, 0.3], "post_transform": "SOFTMAX"}
    c.output(
        boosted=classify([[n % 3] for n in range(9)], **boosted),
        margin=classify([[0]] * 6, classlabels_int64s=[0, 1], post_transform="LOGISTIC", base_values=[0.05]),
        values=[
            c.TreeEnsembleRegressor(x, n_targets=2, aggregate_function=name, **random_trees(c, "target", [[0, 1]] * 5))
            for name in ("AVERAGE", "MIN")
        ],
    )
    features = c.ints(-3, 4, 40, 4) / 2
    c.run(x=np.where(c.rng.random((40, 4)) < 0.15, np.nan, features))


@case
def pipeline(c: Case) -> None:
    """Encoders, scalers, linear models and support vector machines, as scikit-learn's pipelines export."""
    c.opsets[ML] = 3
    numbers, kind = c.input("numbers", np.float32, ["rows", 3]), c.input("kind", object, ["rows"])

    def ml(op: str, *operands: Any, **attributes: Any) -> Any:
        return getattr(c, op)(*operands, domain=ML, **attributes)

    def some(count: int) -> list[float]:
        return c.floats(count).tolist()

    filled = ml("Imputer", numbers, imputed_value_floats=some(3), replaced_value_float=np.nan)
    hot = ml("OneHotEncoder", kind, cats_strings=["tram", "bus"])
    x = ml("FeatureVectorizer", ml("Scaler", filled, offset=some(3), scale=some(3)), hot, inputdimensions=[3, 2])
    code = ml("LabelEncoder", kind, keys_strings=["bus", "car"], values_int64s=[4, 5], default_int64=9)
    rbf = {"kernel_type": "RBF", "kernel_params": [0.3, 0.0, 3.0], "support_vectors": some(25)}
    three = {"classlabels_ints": [5, 6, 7], "outputs": 2}
    svc = {"vectors_per_class": [2, 1, 2], "coefficients": some(10), "rho": some(3), **rbf, **three}
    c.output(
        codes=[code, ml("CategoryMapper", code, cats_int64s=[9, 4], cats_strings=["other", "bus"], default_string="?")],
        features=[ml("Normalizer", x, norm="L2"), ml("Binarizer", ml("ArrayFeatureExtractor", x, [2, 0]))],
        logistic=ml(
            "LinearClassifier", x, coefficients=some(15), intercepts=some(3), post_transform="SOFTMAX", **three
        ),
        linear=ml("LinearRegressor", x, coefficients=some(10), intercepts=some(2), targets=2),
        svr=ml("SVMRegressor", x, coefficients=some(5), n_supports=5, rho=some(1), **rbf),
        decisions=ml("SVMClassifier", x, **svc),
        probabilities=ml("SVMClassifier", x, prob_a=some(3), prob_b=some(3), **svc),
    )
    values = c.floats(4, 3)
    values[1, 2] = np.nan
    c.run(numbers=values, kind=["bus", "car", "ship", "tram"])
