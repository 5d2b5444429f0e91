import pytest

import dinsift
from dinsift import DinsiftError, FeatureSettings
from dinsift.experiments.reading import read_recipe
from tests.support import ROOT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("snrs =", "snr =", r"toml:2: there is no key snr; did you mean snrs\?"),
        (
            "gaussians",
            "gausians",
            r"toml:14: settings.small: there is no key gausians; did you mean gaussians\?",
        ),
        ("best_states", "best_state", r"the system gmm\+sc: there is no key sparse.best_state; did you mean"),
        ("test = ", "tset = ", r"toml:6: there is no key corpora.orders.tset; did you mean test\?"),
        ("word_penalty", "penalty", "the search has no setting penalty; it has beam"),
        ("gaussians = 2", 'gaussians = "2"', "gaussians: input should be a valid integer, not '2'"),
        ("gaussians = 2", "gaussians = 99", "from 1 to 32, not 99"),
        ('[2, "all"]', "2", "a sweep lists values"),
        ('[2, "all"]', "[2, 2]", "two systems are called"),
        ('[2, "all"]', str(list(range(1, 2000))), "more than 1000 points"),
        ('system = "gmm"', 'system = "hmm"', "there is no system 'hmm'"),
        ('system = "gmm"', 'name = "b"\nmodel = "bundled"', "a model is trained already"),
        ('system = "gmm"', 'system = "gmm"\nscorer = "nowhere:thing"', "cannot import nowhere:thing"),
        ('system = "gmm"', 'system = "gmm"\nscorer = "os:getcwd"', "os:getcwd must take the states"),
        (
            'system = "gmm"',
            'system = "gmm"\nenhancer_trainer = "a:b"',
            "needs an enhancer, which takes SPLICE's place",
        ),
        (
            'baseline = "gmm"',
            'baseline = "gm"',
            "the exhibit N: there is no system gm; the recipe has: gmm, gmm",
        ),
        ('baseline = "gmm"', 'noise = "car"', "there is no test noise car; the recipe has: rumble, white"),
        ("[settings.small]", "[settings.tiny]", "there is no settings small; the recipe has: tiny"),
        ('train = "commands.tsv"', "", "corpora.orders has no train list"),
        ('"orders.tsv"', '"lists\\orders.tsv"', "not TOML: .* write paths with /"),
        ('"orders.tsv"', '"gone.tsv"', "gone.tsv: not found"),
        ('test.A = "noise"', "", "these SNRs need noise"),
        ("-15]", "-500]", "an SNR must be between"),
    ],
)
def test_a_mistake_is_named_before_any_training(lab, tmp_path, old, new, message):
    recipe = lab / "recipe.toml"
    recipe.write_text(recipe.read_text().replace(old, new))
    with pytest.raises(DinsiftError, match=message):
        dinsift.experiment(recipe, tmp_path / "out")
    assert not list(tmp_path.glob("out/cache/models/*"))


def test_a_recipe_reads_the_same_as_windows_saves_it(lab):
    (lab / "saved.toml").write_text((lab / "recipe.toml").read_text(), "utf-8-sig", newline="\r\n")
    assert read_recipe(lab / "saved.toml", None).recipe == read_recipe(lab / "recipe.toml", None).recipe


def papers_settings(name):
    variants = read_recipe(ROOT / f"recipes/{name}.toml", None).variants
    departures = ("our ", "GMM/SC(1), by", "GMM/SC(N), over")
    return [each.settings for each in variants if not each.name.startswith(departures)]


def test_suns_settings_are_pinned():
    settings = papers_settings("sun")
    assert {
        (each.features, each.states_per_word, each.condition, each.augment, each.sparse.own_noise)
        for each in settings
    } == {(FeatureSettings(8000, "log", "mean-variance"), 16, "clean", False, False)}
    assert {(each.sparse.weight, each.sparse.floor, each.sparse.divides_by_priors) for each in settings} == {
        (1, 1e-30, False)
    }


def test_kashiwagis_settings_are_pinned():
    assert {
        (each.features, each.snrs, each.augment, each.splice, each.lip_discriminants)
        for each in papers_settings("kashiwagi")
    } == {
        (
            FeatureSettings(16000, "c0", "mean", lip_deltas=False, online_context=False),
            (20, 15, 10, 5, 0),
            False,
            "plain",
            0,
        )
    }
