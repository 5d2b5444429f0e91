import dinsift
from tests.support import ROOT


def test_the_quick_recipe_finds_the_fusion_better_than_the_gmm_in_noise(data, tmp_path):
    rows = dinsift.experiment(ROOT / "recipes/quick.toml", tmp_path, data=data)
    found = {
        (row["system"], row["sparse.best_states"], row["snr"]): row["accuracy"]
        for row in rows
        if row["noise_set"] != "B" and not row["noise"]
    }
    assert found["gmm", "", "clean"] > 95
    assert (
        found["gmm", "", "average"] + 2 < found["gmm+sc", "all", "average"] < found["bundled", "", "average"]
    )
    assert len(list(tmp_path.glob("figures/digits/*.svg"))) == 3
