"""Games from real language, scored by a pretrained model. Needs the extra `sacrsa[text]`."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_ENTAILMENT_PAIRS = 1_000_000

_DATA_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


def game_from_text(
    utterances: Iterable[str],
    meanings: Iterable[str],
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    prior: ArrayLike | None = None,
    costs: ArrayLike | None = None,
    sharpness: float = 10.0,
    batch_size: int = 32,
    device: str | None = None,
    progress_bar: bool = True,
) -> Game:
    """A graded game whose labels are the given sentences and descriptions of referents.

    `model` is a name on Hugging Face or a local folder. With an entailment model, truth is the
    probability that the description entails the sentence. With a sentence-embedding model it is
    exp(sharpness · (cosine − 1)), so the literal listener is a softmax over similarities.
    """
    sentences, descriptions = _texts("utterances", utterances), _texts("meanings", meanings)
    check_size(len(sentences), len(descriptions))
    # Built first, so that a bad argument is reported before the slow part.
    game = Game(np.ones((len(sentences), len(descriptions))), prior, costs, sentences, descriptions)
    checks.number("sharpness", sharpness, 0, 300)
    batches = {
        "batch_size": checks.integer("batch_size", batch_size, low=1),
        "show_progress_bar": checks.flag("progress_bar", progress_bar),
    }
    if find_spec("sentence_transformers") is None:
        raise ImportError("game_from_text needs an extra: pip install 'sacrsa[text]'")
    from transformers import AutoConfig

    try:
        loading = {
            "model_name_or_path": str(folder := _folder(model)),
            "device": device,
            "trust_remote_code": False,
            "model_kwargs": {"use_safetensors": True},
        }
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
            truth = _entailment(game, config.id2label, loading, batches)
        else:
            truth = np.exp(sharpness * (_similarity(game, loading, batches) - 1))
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot use model {str(model)!r}: {error}") from error
    return game.replace(truth=truth)


def _texts(name: str, texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | set) or not isinstance(texts, Iterable):
        raise ValueError(f"{name} must be a list of texts, not {texts!r}.")
    texts = list(texts)
    if not texts:
        raise ValueError(f"{name} is empty. Give at least one text.")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"{name}[{index}] must be text, not {text!r}.")
    return texts


def _folder(model: str | os.PathLike[str]) -> Path:
    """The model's files on disk. Code and pickled weights are never downloaded."""
    from huggingface_hub import snapshot_download

    folder = Path(model).expanduser()
    if not folder.is_dir():
        if not isinstance(model, str) or model.startswith((".", "~", os.sep)):
            raise ValueError("there is no such folder.")
        folder = Path(snapshot_download(model, allow_patterns=_DATA_FILES))
    for pickled in folder.rglob("pytorch_model*.bin"):
        if not any(pickled.parent.glob("*.safetensors")):
            raise ValueError(f"{pickled} holds pickled weights. Convert them to safetensors.")
    return folder


def _similarity(game: Game, loading: dict[str, Any], batches: dict[str, Any]) -> Floats:
    from sentence_transformers import SentenceTransformer

    texts = [*game.utterances, *game.meanings]
    vectors = SentenceTransformer(**loading).encode(texts, normalize_embeddings=True, **batches)
    utterances, meanings = np.split(np.asarray(vectors, np.float64), [len(game.utterances)])
    return np.minimum(utterances @ meanings.T, 1)


def _entailment(
    game: Game, classes: dict[int, str], loading: dict[str, Any], batches: dict[str, Any]
) -> Floats:
    from sentence_transformers import CrossEncoder

    entailed = [index for index, name in classes.items() if name.lower().startswith("entail")]
    if not entailed:
        raise ValueError(
            f"its classes are {list(classes.values())}. Choose an entailment or embedding model."
        )
    if game.truth.size > MAX_ENTAILMENT_PAIRS:
        raise ValueError(
            f"an entailment model reads every pair, and {game.truth.size:,} is past the limit of "
            f"{MAX_ENTAILMENT_PAIRS:,}. Use fewer texts, or an embedding model."
        )
    pairs = [(meaning, utterance) for utterance in game.utterances for meaning in game.meanings]
    probabilities = CrossEncoder(**loading).predict(pairs, apply_softmax=True, **batches)
    return np.asarray(probabilities, np.float64)[:, entailed[0]].reshape(game.truth.shape)
