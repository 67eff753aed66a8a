import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from transformers import AutoModel, AutoProcessor

from memory.embedding import int8_graph
from memory.embedding.embedders import PictureEmbedder, TextEmbedder
from memory.embedding.model_files import ModelUnavailableError, fetch_model
from tests.tiny_models import graph_cache, jpeg, save_bert, save_siglip  # noqa: F401

JPEGS = [jpeg(seed, (40 + 9 * seed, 48)) for seed in range(4)]
TEXTS = ["a red door", "", "rain " * 200, "日本の電車"]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return PictureEmbedder(str(save_siglip(tmp_path_factory.mktemp("siglip"))))


@pytest.fixture(scope="module")
def sentences(tmp_path_factory):
    return TextEmbedder(str(save_bert(tmp_path_factory.mktemp("bert"))))


def test_vectors_and_probabilities_are_the_models_own(pictures):
    model, processor = AutoModel.from_pretrained(pictures.name), AutoProcessor.from_pretrained(pictures.name)
    images = [Image.open(io.BytesIO(each)) for each in JPEGS]
    inputs = processor(
        images, TEXTS, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )
    with torch.no_grad():
        exact = model(input_ids=inputs.input_ids, pixel_values=inputs.pixel_values)
    seen, read = pictures.embed_pictures(JPEGS), pictures.embed_texts([text.upper() for text in TEXTS])
    assert (seen * exact.image_embeds.numpy()).sum(1).min() > 0.995
    assert (read * exact.text_embeds.numpy()).sum(1).min() > 0.995
    assert read == pytest.approx(pictures.embed_texts(TEXTS), abs=1e-6)
    assert pictures.match_probability(seen @ read.T) == pytest.approx(
        exact.logits_per_image.sigmoid(), abs=0.01
    )


def test_a_vector_is_unit_length_whatever_its_batch_or_thread(pictures, sentences):
    for embed, items in [
        (pictures.embed_pictures, JPEGS),
        (pictures.embed_texts, TEXTS),
        (sentences.embed, TEXTS),
    ]:
        with ThreadPoolExecutor(4) as pool:
            alone = np.concatenate(list(pool.map(embed, [[item] for item in items])))
        together = embed(items)
        assert together.dtype == np.float32
        assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
        assert together == pytest.approx(alone, abs=2e-3)
        assert embed([]).shape == (0, 64)


def test_int8_survives_an_outlier_channel(tmp_path):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(256, 96).requires_grad_(False), torch.randn(1, 20, 256)
    x[..., 7] *= 60
    layer.weight[:, 7] /= 60

    def build(graph):
        graph.output(*graph.linears(graph.input("x", x.shape), layer, sample=x[0, :5]))

    (y,) = int8_graph.open_graph(tmp_path, "outlier", build, 1).run(None, {"x": x.numpy()})
    assert np.linalg.norm(y - layer(x).numpy()) < 0.03 * np.linalg.norm(y)


def test_a_graph_is_built_once_and_a_broken_build_leaves_nothing(tmp_path):
    builds = []

    def build(graph):
        builds.append(graph)
        if len(builds) == 1:
            raise OSError("disk full")
        graph.output(graph.op("Neg", graph.input("x", [1])))

    with pytest.raises(OSError, match="disk full"):
        int8_graph.open_graph(tmp_path, "once", build, 1)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: int8_graph.open_graph(tmp_path, "once", build, 1), range(3)))
    assert len(builds) == 2


def test_a_wrong_model_is_named(tmp_path, sentences):
    with pytest.raises(ModelUnavailableError, match="not a folder"):
        fetch_model(str(tmp_path / "missing"))
    with pytest.raises(ModelUnavailableError, match="choose a SigLIP"):
        PictureEmbedder(sentences.name).load()


def test_importing_loads_no_model_library():
    code = "import sys, memory.embedding.embedders, services.model_server.process\n"
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.models
def test_real_models_match_meaning():
    def draw(shape, colour):
        picture = Image.new("RGB", (224, 224), "white")
        getattr(ImageDraw.Draw(picture), shape)((50, 50, 174, 174), fill=colour)
        picture.save(file := io.BytesIO(), "JPEG")
        return file.getvalue()

    siglip = PictureEmbedder("google/siglip2-base-patch16-224")
    seen = siglip.embed_pictures([draw("ellipse", "red"), draw("rectangle", "blue")])
    assert (siglip.embed_texts(["A Red Circle", "A Blue Square"]) @ seen.T).argmax(1).tolist() == [0, 1]
    minilm = TextEmbedder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    dog, hund, tax = minilm.embed(["A dog barks", "Ein Hund bellt", "Taxes rose"])
    assert dog @ hund > dog @ tax + 0.3
