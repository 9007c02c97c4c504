"""Features from tiny networks built here, against those networks called directly."""

import dataclasses
import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import mdpl_lite as mdpl
from mdpl_lite import MostFrequent, make_preprocessor
from mdpl_lite.data import DataUnavailableError, image_features
from mdpl_lite.data.preprocessing import TablePreprocessor
from mdpl_lite.io import Analysis

SETTINGS = {
    "image_processor_type": "BitImageProcessor",
    "size": {"shortest_edge": 20},
    "crop_size": 16,
    "image_mean": [0.4, 0.5, 0.6],
    "image_std": [0.2, 0.3, 0.4],
}
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def save_network(folder, seed=0, kind="ResNetForImageClassification"):
    transformers = pytest.importorskip("transformers", reason="needs the photos extra")
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16], depths=[1], num_labels=5
    )
    if kind.startswith("ViT"):
        config = transformers.ViTConfig(image_size=16, patch_size=8, **SMALL)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = getattr(transformers, kind)(config).eval()
    network.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(SETTINGS))
    return network


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("MDPL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MDPL_OFFLINE", "1")


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)


@pytest.fixture
def files(tmp_path, pixels):
    paths = [tmp_path / f"{i}.png" for i in range(3)]
    for path, image in zip(paths, pixels):
        Image.fromarray(image).save(path)
    return paths


@pytest.fixture
def model(tmp_path):
    save_network(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def hub(monkeypatch):
    """The Hub's client, with no model on this machine and any request a failure of the test."""
    client = pytest.importorskip("huggingface_hub", reason="needs the photos extra")

    def download(model, revision, allow_patterns, local_files_only):
        if not local_files_only:
            pytest.fail("A download was started.")
        raise FileNotFoundError(model)

    monkeypatch.setattr(client, "snapshot_download", download)
    return client


def test_features_are_the_networks_outputs(tmp_path, files, pixels):
    network = save_network(tmp_path / "model")
    scaled = (pixels / 255 - SETTINGS["image_mean"]) / SETTINGS["image_std"]
    expected = network(torch.tensor(scaled).float().movedim(3, 1)).logits.detach().numpy()
    found = image_features(pd.Series([*files, str(files[0])]), tmp_path / "model", batch_size=2)
    np.testing.assert_allclose(found, expected[[0, 1, 2, 0]], atol=1e-5)


@pytest.mark.parametrize("processor", ["BitImageProcessor", "MobileViTImageProcessor"])
@pytest.mark.parametrize("kind", ["ResNetForImageClassification", "ViTForImageClassification"])
def test_a_photo_is_embedded_after_the_models_own_processor(tmp_path, files, processor, kind):
    transformers = pytest.importorskip("transformers", reason="needs the photos extra")
    folder = tmp_path / "model"
    network = save_network(folder, kind=kind).base_model
    settings = SETTINGS | {"image_processor_type": processor}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    prepare = transformers.AutoImageProcessor.from_pretrained(folder)
    inputs = prepare([Image.open(file) for file in files], return_tensors="pt")
    last = network(**inputs).last_hidden_state.detach().numpy()
    expected = last.mean(axis=1 if last.ndim == 3 else (2, 3))
    X = pd.DataFrame({"photo": files})
    found = make_preprocessor(embed={"photo": folder}).fit_transform(X)
    np.testing.assert_allclose(found, make_preprocessor().fit_transform(expected), atol=1e-2)


@pytest.fixture
def reader(tmp_path):
    """A tiny text model's folder, and a function that embeds one text with no padding."""
    transformers = pytest.importorskip("transformers", reason="needs the photos extra")
    folder = tmp_path / "home" / "reader"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "soup"]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.BertModel(transformers.BertConfig(vocab_size=8, **SMALL)).eval()
    network.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))

    def embed(text):
        tokens = [2, *map(words.index, text.split()[:510]), 3]
        return network(torch.tensor([tokens]))[0][0].mean(dim=0).detach().numpy()

    return folder, embed


REVIEWS = pd.DataFrame({"review": ["good soup", "bad", None, "bad soup " * 400, "good soup"]})


def test_a_text_is_embedded_whatever_else_is_in_its_batch(reader):
    folder, embed = reader
    vectors = REVIEWS.map(embed, na_action="ignore")
    found = make_preprocessor(text=[], embed={"review": folder}).fit_transform(REVIEWS)
    pd.testing.assert_frame_equal(found, make_preprocessor().fit_transform(vectors), atol=1e-3)
    both = make_preprocessor(embed={"review": folder}).fit(REVIEWS)
    assert {"review[0]", "review:soup"} <= set(both.get_feature_names_out())
    assert both.columns_ == ["review"]
    embedded = both.transform(REVIEWS)[:, :8].toarray()
    assert np.sum(embedded**2, axis=1).mean() == pytest.approx(1)  # as for a row of TF-IDF


def test_the_state_finds_its_folder_without_holding_its_path(reader, tmp_path, monkeypatch):
    folder, _ = reader
    fitted = make_preprocessor(text=[], embed={"review": folder}).fit(REVIEWS[:4])
    assert "home" not in repr(fitted.state_)
    rebuilt = TablePreprocessor.from_state([dataclasses.replace(part) for part in fitted.state_])
    new = pd.DataFrame({"review": ["bad soup", "good"]})
    expected = rebuilt.transform(new)

    monkeypatch.setenv("MDPL_CACHE", str(tmp_path / "a colleague's cache"))
    with pytest.raises(DataUnavailableError, match="folder named 'reader'"):
        rebuilt.transform(new)
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "desk" / "reader").parent)
    pd.testing.assert_frame_equal(rebuilt.transform(new), expected)
    (tmp_path / "desk" / "reader" / "config.json").write_text("{}")
    with pytest.raises(DataUnavailableError, match="moved or changed"):
        rebuilt.transform(new)


@pytest.mark.parametrize("learner", [None, MostFrequent()])
def test_an_analysis_passes_on_its_model_and_device(reader, tmp_path, learner):
    table = pd.DataFrame({"review": ["good " * n + "soup" for n in range(10)], "y": [*"ab"] * 5})
    options = {"embed": {"review": reader[0]}, "device": "abacus", "learner": learner}
    with pytest.raises(RuntimeError, match="abacus"):
        Analysis(table, "y", tmp_path / "results", **options).save()


def test_mistakes_in_embed_are_named(reader, model):
    with pytest.raises(ValueError, match="Did you mean 'review'"):
        make_preprocessor(embed={"reveiw": reader[0]}).fit(REVIEWS)
    with pytest.raises(ValueError, match="taken for text unless its cells name files"):
        make_preprocessor(embed={"review": model}).fit(REVIEWS)
    with pytest.raises(RuntimeError, match="abacus"):
        make_preprocessor(embed={"review": reader[0]}, device="abacus").fit(REVIEWS)


def test_the_cache_follows_contents_and_needs_no_extra(tmp_path, files, model, monkeypatch):
    first = image_features(files, model)
    monkeypatch.setitem(sys.modules, "mdpl_lite.data.network", None)
    shutil.copy(files[2], files[0])
    np.testing.assert_array_equal(image_features(files, model), first[[2, 1, 2]])


def test_an_overwritten_model_gives_new_features(files, model):
    first = image_features(files, model)
    save_network(model, seed=1)
    assert not np.allclose(image_features(files, model), first)


def test_a_damaged_cache_is_named(tmp_path, files, model):
    image_features(files, model)
    (tmp_path / "cache" / "features.sqlite").write_bytes(b"damaged" * 100)
    with pytest.raises(DataUnavailableError, match="features.sqlite.*Delete it"):
        image_features(files, model)


def test_an_unwritable_cache_is_named(tmp_path, files, model):
    (tmp_path / "cache").write_text("a file in the folder's place")
    with pytest.raises(DataUnavailableError, match="MDPL_CACHE"):
        image_features(files, model)


def test_one_picture_saved_in_many_ways_has_one_set_of_features(tmp_path, pixels, model):
    grey = np.vstack([pixels[0, :, :, 0], np.full((8, 16), 255, dtype=np.uint8)])
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.fromarray(grey).convert("RGB").save(tmp_path / "colour.png")
    Image.fromarray(grey).save(tmp_path / "grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.png", exif=sideways)
    opaque = (grey < 255).astype(np.uint8)
    Image.fromarray(np.dstack([grey * opaque, 255 * opaque])).save(tmp_path / "clear.png")
    found = image_features(sorted(tmp_path.glob("*.png")), model)
    np.testing.assert_allclose(found, found[[0] * 5], atol=1e-6)


def test_a_file_that_is_no_image_is_named_and_earlier_work_is_kept(files, model, monkeypatch):
    files[2].write_text("not a picture")
    with pytest.raises(ValueError, match="2.png cannot be read"):
        image_features(files, model, batch_size=1)
    monkeypatch.setitem(sys.modules, "mdpl_lite.data.network", None)
    assert image_features(files[:2], model).shape == (2, 5)


def test_a_model_that_is_no_classifier_is_refused(tmp_path, files):
    save_network(tmp_path / "headless", kind="ResNetModel")
    with pytest.raises(ValueError, match="would be random"):
        image_features(files, tmp_path / "headless")
    with pytest.raises(ValueError, match="not a usable model"):
        image_features(files, tmp_path)


def test_bad_lists_of_files_are_explained(files):
    with pytest.raises(FileNotFoundError, match="'nan' is not a file"):
        image_features([files[0], np.nan])
    with pytest.raises(ValueError, match="empty"):
        image_features([])
    for wrong in (files[0], pd.DataFrame({"file": files})):
        with pytest.raises(TypeError, match="single column"):
            image_features(wrong)


def test_without_the_extra_it_says_what_to_install(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "mdpl_lite.data.network", raising=False)
    with pytest.raises(DataUnavailableError, match=r"pip install .*\[photos\]"):
        image_features(files)


def test_offline_it_makes_no_request(files, hub):
    with pytest.raises(DataUnavailableError, match="MDPL_OFFLINE"):
        image_features(files)


def test_without_a_network_it_names_the_cause(files, hub, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.delenv("MDPL_OFFLINE")
    monkeypatch.setattr(hub, "snapshot_download", refuse)
    with pytest.raises(DataUnavailableError, match=r"resnet-50 is not here.*\(ConnectionError\)"):
        image_features(files)


def test_a_name_stays_tied_to_its_first_version(tmp_path, files, hub, monkeypatch):
    versions = ["a" * 40]
    save_network(tmp_path / ("a" * 40))
    save_network(tmp_path / ("b" * 40), seed=1)

    def download(model, revision, **options):
        return tmp_path / (revision or versions[-1])

    monkeypatch.setattr(hub, "snapshot_download", download)
    image_features(files[:1], "someone/tiny")
    versions.append("b" * 40)
    expected = image_features(files, tmp_path / ("a" * 40))
    np.testing.assert_allclose(image_features(files, "someone/tiny"), expected, atol=1e-6)

    X = pd.DataFrame({"photo": files})
    fitted = make_preprocessor(embed={"photo": "someone/tiny"}).fit(X)
    expected = fitted.transform(X)
    monkeypatch.setenv("MDPL_CACHE", str(tmp_path / "a colleague's cache"))
    pd.testing.assert_frame_equal(fitted.transform(X), expected, atol=1e-2)


def test_a_saved_model_names_its_network_without_the_path(reader, tmp_path):
    X = pd.DataFrame({"review": ["good soup", "bad soup", "good", "bad"] * 5})
    model = mdpl.AutoMDPL(members=["ridge"], embed={"review": reader[0]})
    model.fit(X, ["up", "down"] * 10)
    loaded = mdpl.load_model(mdpl.save_model(model, tmp_path / "saved"))
    assert tmp_path.name not in (tmp_path / "saved/model.json").read_text()
    assert loaded.embed == {"review": "reader"} and model.embed == {"review": reader[0]}
    np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X))
