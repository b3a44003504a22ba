"""Games and reference policies from pretrained models. Needs the extra `sacrsa[text]`."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.games.game import Weights
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats, soft_maximum

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder, SentenceTransformer

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_PASSES = 1_000_000  # Texts, or pairs of texts, that a model is asked to read one by one.

_DATA_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_ENDINGS = (".", "!", "?", "\n")
_END_OF_TEXT = "<|endoftext|>"


def game_from_text(
    utterances: Iterable[str],
    meanings: Iterable[str],
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    prior: Weights | None = None,
    costs: Weights | None = None,
    sharpness: float = 10.0,
    batch_size: int = 32,
    device: str | None = None,
    progress_bar: bool = True,
) -> Game:
    """A graded game whose labels are the given sentences and descriptions of referents.

    Args:
        utterances: The sentences.
        meanings: A description of each referent.
        model: A name on Hugging Face or a local folder; all-MiniLM-L6-v2 by default. With an
            entailment model, truth is the probability that the description entails the sentence.
            With a reranker it is the probability that the description answers the sentence as a
            query. With an embedding model it is exp(sharpness · (cosine − 1)).
        prior: As in `Game`. Uniform by default.
        costs: As in `Game`. 0 by default.
        sharpness: For embeddings, the literal listener is a softmax of sharpness · cosine.
            10 by default.
        batch_size: Texts or pairs in one pass. 32 by default.
        device: A torch device. By default, a GPU if there is one.
        progress_bar: Whether to show the progress of scoring. True by default.

    >>> game = game_from_text(["a puppy"], ["a young dog", "a red car"])  # doctest: +SKIP
    >>> game.meanings[game.truth.argmax()]  # doctest: +SKIP
    'a young dog'
    """
    sentences, descriptions = _texts("utterances", utterances), _texts("meanings", meanings)
    check_size(len(sentences), len(descriptions))
    # Built first, so that a bad argument is reported before the slow part.
    game = Game(np.ones((len(sentences), len(descriptions))), prior, costs, sentences, descriptions)
    checks.number("sharpness", sharpness, 0, 300)
    checks.integer("batch_size", batch_size, low=1)
    checks.flag("progress_bar", progress_bar)
    with _opened(model, device) as folder:
        from sentence_transformers import CrossEncoder, SentenceTransformer

        kind = CrossEncoder if _is_cross_encoder(folder) else SentenceTransformer
        scorer = kind(
            str(folder),
            device=device,
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True},
        )
        if isinstance(scorer, CrossEncoder):
            return game.replace(truth=_pair_probabilities(scorer, game, batch_size, progress_bar))
        cosines = _cosines(scorer, game, batch_size, progress_bar)
        return game.replace(truth=np.exp(sharpness * (cosines - 1)))


def reference_from_text(
    game: GameLike,
    model: str | os.PathLike[str] = DEFAULT_LANGUAGE_MODEL,
    *,
    prompt: str = "",
    batch_size: int = 32,
    device: str | None = None,
) -> Floats:
    """How likely a causal language model is to say each utterance, given that it says one of them.

    An utterance counts as said if it follows the prompt and then ends: with its own full stop,
    or else with a full stop, "!", "?", a new line or the end of the text.

    Args:
        game: Anything that `game=` accepts. Its utterances are the sentences.
        model: A name on Hugging Face or a local folder; SmolLM2-135M-Instruct by default.
        prompt: The text before the sentence, none by default. A space is put between them, unless
            the prompt ends in white space. "{meaning}" stands for each meaning's label in turn.
        batch_size: Sentences in one pass. 32 by default.
        device: A torch device. By default, a GPU if there is one.

    Returns:
        Probabilities `[meaning, utterance]`. They are a `reference=` for RSAReferential-v0 as they
        are, and `sentence_policy(env, probabilities)` is one for RSASentence-v0.

    >>> game = Game([[1], [1]], utterances=["big red ball", "red big ball"])
    >>> reference_from_text(game, prompt="She threw the").round(1)  # doctest: +SKIP
    array([[1., 0.]])
    """
    game = as_game(game)
    if not isinstance(prompt, str):
        raise ValueError(f"prompt must be text, not {prompt!r}.")
    checks.integer("batch_size", batch_size, low=1)
    prompts = [prompt.replace("{meaning}", meaning) for meaning in game.meanings]
    prompts = prompts if "{meaning}" in prompt else [prompt]
    _check_passes(len(prompts) * len(game.utterances), "Use fewer utterances or meanings.")
    space = " " if prompt[-1:].strip() else ""
    texts = [before + space + utterance for before in prompts for utterance in game.utterances]
    with _opened(model, device) as folder:
        scores = _log_probabilities(texts, folder, batch_size, device)
    # The prompt's own probability is a factor common to its row, which normalising takes out.
    rows, _ = soft_maximum(scores.reshape(len(prompts), -1), 1.0)
    return np.broadcast_to(rows, game.truth.T.shape).copy()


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


def _check_passes(count: int, fix: str) -> None:
    if count > MAX_PASSES:
        raise ValueError(f"Reading {count:,} texts is past the limit of {MAX_PASSES:,}. {fix}")


@contextmanager
def _opened(model: str | os.PathLike[str], device: str | None) -> Iterator[Path]:
    """The model's folder. What goes wrong in using it is reported under the model's name."""
    if find_spec("sentence_transformers") is None:
        raise ImportError("Pretrained models need an extra: pip install 'sacrsa[text]'")
    if not isinstance(model, str | os.PathLike):
        raise ValueError(
            f"model must be a name on Hugging Face or a folder, not a {type(model).__name__}. "
            "Save a loaded model with save_pretrained(folder), and pass the folder."
        )
    try:
        yield _folder(model)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot use model {str(model)!r}: {error}") from error
    except (AssertionError, RuntimeError) as error:  # How torch refuses a device.
        if device is None:
            raise
        reason = str(error).partition("\n")[0]
        raise ValueError(f"torch cannot use device {device!r} ({reason}). Try 'cpu'.") from error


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


def _is_cross_encoder(folder: Path) -> bool:
    """Whether the model scores pairs of texts. If not, it embeds single ones."""
    file = folder / "config.json"  # A static-embedding model may have none.
    config = json.loads(file.read_bytes()) if file.exists() else {}
    architecture = "".join(config.get("architectures") or ())
    is_generative = architecture.endswith(("ForCausalLM", "LMHeadModel"))
    if is_generative and not (folder / "modules.json").exists():  # That file says how it embeds.
        raise ValueError(
            "it is a causal language model, which suits reference_from_text. "
            "For a game, choose an embedding model, an entailment model or a reranker."
        )
    return architecture.endswith("ForSequenceClassification")


def _check_length(model: "SentenceTransformer | CrossEncoder", texts: list[Any]) -> None:
    """Refuse a text or a pair that the model would cut short."""
    limit = model.max_seq_length
    if limit is not None and limit < np.inf:
        for text, tokens in zip(texts, model.tokenizer(texts)["input_ids"], strict=True):
            if len(tokens) > limit:
                raise ValueError(
                    f"it reads {limit} tokens, and {str(text)[:60]!r} has {len(tokens)}. "
                    "Shorten the text, or choose another model."
                )


def _cosines(
    model: "SentenceTransformer", game: Game, batch_size: int, progress_bar: bool
) -> Floats:
    """Cosines `[utterance, meaning]`. An utterance is a query, and a meaning is a document."""

    def embed(texts: tuple[str, ...], task: str, *other_names: str) -> Floats:
        # The library's own choice would let an empty "document" prompt hide a "passage" one.
        prompt = next(filter(None, map(model.prompts.get, (task, *other_names))), None)
        _check_length(model, [(prompt or "") + text for text in texts])
        vectors = model.encode(
            list(texts),
            prompt=prompt,
            task=task,
            normalize_embeddings=True,
            batch_size=batch_size,
            show_progress_bar=progress_bar,
        )
        return np.asarray(vectors, np.float64)

    queries = embed(game.utterances, "query", "search_query")
    documents = embed(game.meanings, "document", "passage", "corpus", "search_document")
    return np.minimum(queries @ documents.T, 1)


def _pair_probabilities(
    model: "CrossEncoder", game: Game, batch_size: int, progress_bar: bool
) -> Floats:
    """The chance, `[utterance, meaning]`, that the meaning entails or answers the utterance."""
    from scipy.special import expit, softmax

    _check_passes(game.truth.size, "Use fewer texts, or an embedding model.")
    config: Any = model.config
    classes = [name.lower() for _, name in sorted(config.id2label.items())]
    entailed = [index for index, name in enumerate(classes) if name.startswith("entail")]
    pairs = [(utterance, meaning) for utterance in game.utterances for meaning in game.meanings]
    # A reranker, whose one score has no name, reads its query first. Entailment reads the premise.
    if entailed:
        pairs = [(meaning, utterance) for utterance, meaning in pairs]
    elif classes != ["label_0"]:
        raise ValueError(f"its classes are {classes}. Choose an entailment or embedding model.")
    _check_length(model, pairs)
    scores = model.predict(
        pairs, batch_size=batch_size, show_progress_bar=progress_bar, activation_fn=lambda x: x
    )
    logits = np.asarray(scores, np.float64).reshape(*game.truth.shape, len(classes))
    return expit(logits[..., 0]) if len(classes) == 1 else softmax(logits, -1)[..., entailed[0]]


def _log_probabilities(
    texts: list[str], folder: Path, batch_size: int, device: str | None
) -> Floats:
    """log P(text, and then an ending) for each text."""
    from sentence_transformers.util import get_device_name
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING as CAUSAL
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    config: Any = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    causal: Any = CAUSAL.get(type(config), None)
    if causal is None or causal.__name__ not in (config.architectures or ()):  # No trained head.
        raise ValueError(f"it is not a causal language model, such as {DEFAULT_LANGUAGE_MODEL}.")
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    model: Any = AutoModelForCausalLM.from_pretrained(
        folder, trust_remote_code=False, use_safetensors=True, dtype="float32"
    )
    model.requires_grad_(False).to(device or get_device_name())
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    endings = [
        token
        for token, piece in enumerate(pieces)
        if piece.startswith(_ENDINGS) or piece in (tokenizer.eos_token, _END_OF_TEXT)
    ]
    start = _start_token(tokenizer)
    encoded = [[start, *one] for one in tokenizer(texts, add_special_tokens=False)["input_ids"]]
    if max(map(len, encoded)) > getattr(model.config, "max_position_embeddings", np.inf):
        raise ValueError("a prompt and its sentence are longer than it can read. Shorten them.")

    tokenizer.pad_token, scores = tokenizer.eos_token, []
    for first in range(0, len(texts), batch_size):
        batch = {"input_ids": encoded[first : first + batch_size]}
        padded = tokenizer.pad(batch, padding_side="right", return_tensors="pt").to(model.device)
        for index, logits in enumerate(model(**padded).logits, first):
            tokens = encoded[index]
            log_next = logits[: len(tokens)].log_softmax(-1)  # [position, the token that follows]
            said = log_next[range(len(tokens) - 1), tokens[1:]].sum().item()
            ended = log_next[-1, endings].logsumexp(dim=0).item()
            scores.append(said if texts[index].endswith(_ENDINGS) else said + ended)
    return np.array(scores)


def _start_token(tokenizer: Any) -> int:
    """The token that stood before each text when the model was pretrained.

    It is the one that the tokenizer adds, or else the one that separates texts. A chat model's
    `bos_token` may be neither: SmolLM2's opens a turn, after which the model expects a role.
    """
    added = tokenizer("")["input_ids"][:1]
    separator = tokenizer.get_vocab().get(_END_OF_TEXT)
    choices = (*added, separator, tokenizer.bos_token_id, tokenizer.eos_token_id)
    return next(token for token in choices if token is not None)
