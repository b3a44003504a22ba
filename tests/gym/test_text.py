import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, optimum, sentence_policy, text
from sacrsa_gym.text import DEFAULT_MODEL, game_from_text, reference_from_text

transformers = pytest.importorskip("transformers", reason="needs sacrsa[text]")

UTTERANCES = ["a puppy", "something to drive", "a piece of fruit"]
MEANINGS = ["a young dog", "a red car", "a ripe banana", "a wooden chair"]


@pytest.fixture
def classifier(tmp_path):
    """Saves a tiny classifier with random weights, whose two inputs are not interchangeable."""
    import torch

    def classifier(*classes):
        torch.manual_seed(0)
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "dog", "puppy", "car", "fruit"]
        tokenizer = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
        config = transformers.BertConfig(
            vocab_size=len(words),
            hidden_size=8,
            num_hidden_layers=1,
            num_attention_heads=1,
            intermediate_size=8,
            initializer_range=0.5,
            id2label=dict(enumerate(classes)),
        )
        model = transformers.BertForSequenceClassification(config).eval()
        model.save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        return model, tokenizer

    return classifier


@pytest.fixture
def default_model():
    try:
        return text._folder(DEFAULT_MODEL)
    except OSError:
        pytest.skip(f"cannot download {DEFAULT_MODEL}")


def test_a_real_embedding_model_matches_sentences_to_referents(default_model, tmp_path):
    game = game_from_text(UTTERANCES, MEANINGS, costs=[0, 1, 1], sharpness=5, progress_bar=False)
    assert game.truth.argmax(axis=1).tolist() == [0, 1, 2]
    assert (game.utterances, game.costs.tolist()) == (tuple(UTTERANCES), [0, 1, 1])

    # The same cosine by hand: this model's embedding is the mean over its tokens.
    model = transformers.AutoModel.from_pretrained(default_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(default_model)
    u, m = (
        model(**tokenizer(words, return_tensors="pt"))[0][0].mean(0).detach().numpy()
        for words in (UTTERANCES[1], MEANINGS[3])
    )
    cosine = u @ m / np.linalg.norm(u) / np.linalg.norm(m)
    assert game.truth[1, 3] == pytest.approx(np.exp(5 * (cosine - 1)), rel=1e-4)

    with pytest.raises(ValueError, match="it reads 256 tokens"):
        game_from_text(["a " * 300], MEANINGS)

    game.save(tmp_path / "game.csv")
    assert Game.load(tmp_path / "game.csv") == game


def test_the_meaning_is_the_premise_of_an_entailment_model(classifier, tmp_path):
    model, tokenizer = classifier("neutral", "ENTAILMENT", "contradiction")
    game = game_from_text(UTTERANCES, MEANINGS, tmp_path, batch_size=5, progress_bar=False)
    expected = [
        [
            model(**tokenizer(m, u, return_tensors="pt")).logits.softmax(-1)[0, 1].item()
            for m in MEANINGS
        ]
        for u in UTTERANCES
    ]
    assert np.ptp(expected) > 0.01
    assert game.truth == pytest.approx(np.array(expected), abs=1e-5)
    with pytest.raises(ValueError, match="Shorten the text"):
        game_from_text(["a " * 300], ["dog " * 300], tmp_path)
    with pytest.raises(ValueError, match="past the limit"):
        game_from_text(map(str, range(1001)), map(str, range(1000)), tmp_path)


@pytest.mark.parametrize(
    ("name", "pair"),
    [("entailment", (MEANINGS[1], UTTERANCES[0])), ("LABEL_0", (UTTERANCES[0], MEANINGS[1]))],
    ids=["the premise first", "a reranker's query first"],
)
def test_a_lone_score_is_a_logit(classifier, tmp_path, name, pair):
    model, tokenizer = classifier(name)
    game = game_from_text(UTTERANCES, MEANINGS, tmp_path, progress_bar=False)
    right, backwards = (
        model(**tokenizer(*texts, return_tensors="pt")).logits.sigmoid().item()
        for texts in (pair, pair[::-1])
    )
    assert abs(right - backwards) > 1e-3
    assert game.truth[0, 1] == pytest.approx(right, abs=1e-5)


def word_tokenizer(words):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, words[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


@pytest.mark.parametrize(
    ("prompts", "cosines"),
    [
        ({}, [1, 0]),
        ({"query": "q ", "document": "d "}, [0.5, 0]),
        ({"query": "q ", "passage": "dog "}, [0.5**0.5, 0.5]),
    ],
)
def test_static_embeddings_and_their_prompts(tmp_path, prompts, cosines):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    words = StaticEmbedding(word_tokenizer(["car", "dog", "q", "d"]), np.eye(4, dtype=np.float32))
    SentenceTransformer(modules=[words], prompts=prompts).save(tmp_path, create_model_card=False)
    game = game_from_text(["dog"], ["dog", "car"], tmp_path, sharpness=1, progress_bar=False)
    assert np.log(game.truth[0]) + 1 == pytest.approx(cosines, abs=1e-6)


@pytest.mark.parametrize("is_for_chat", [False, True])
def test_a_language_model_gives_the_reference(tmp_path, is_for_chat):
    import torch

    # Texts lie between the first word, whatever marks a chat model has for its turns.
    words = [
        "<|endoftext|>" if is_for_chat else "<eos>",
        ".",
        "<turn>",
        "say",
        "red",
        "hat",
        "dress",
    ]
    marks = (
        {"bos_token": "<turn>", "eos_token": "<turn>"} if is_for_chat else {"eos_token": "<eos>"}
    )
    endings = 3 if is_for_chat else 2
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=word_tokenizer(words), **marks
    )
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "n_positions": 8, "initializer_range": 0.5}
    torch.manual_seed(0)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=7, **sizes)).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    game = Game(np.ones((4, 2)), None, None, ["red", "red hat", "dress", "hat ."], ["hat", "dress"])

    def following(said):
        tokens = torch.tensor([[0, *map(words.index, said)]])
        return model(tokens).logits[0, -1].softmax(-1).detach().numpy()

    def chance(prompt, said):  # The chain rule, one token at a time.
        steps = [following(prompt + said[:i])[words.index(word)] for i, word in enumerate(said)]
        return np.prod(steps) * (1 if said[-1] == "." else following(prompt + said)[:endings].sum())

    chances = [[chance([m, "say"], u.split()) for u in game.utterances] for m in game.meanings]
    reference = reference_from_text(game, tmp_path, prompt="{meaning} say", batch_size=3)
    assert reference == pytest.approx(chances / np.sum(chances, 1, keepdims=True), rel=1e-4)

    # Every sentence is as good as another here, so each optimum is the reference itself.
    whole, by_word = (gym.make(f"RSA{kind}-v0", game=game) for kind in ("Referential", "Sentence"))
    assert optimum(whole, reference=reference).policy == pytest.approx(reference)
    policy = optimum(by_word, reference=sentence_policy(by_word, reference)).policy
    assert policy.sentences() == pytest.approx(reference)
    with pytest.raises(ValueError, match="longer than it can read"):
        reference_from_text(game, tmp_path, prompt="say " * 8)
    for device in ("cuda:99", "gpu"):
        with pytest.raises(ValueError, match=f"cannot use device '{device}'"):
            reference_from_text(game, tmp_path, device=device)
    with pytest.raises(ValueError, match="suits reference_from_text"):
        game_from_text(UTTERANCES, MEANINGS, tmp_path)


def test_other_classifiers_are_refused(classifier, tmp_path):
    classifier("negative", "positive")
    with pytest.raises(ValueError, match="not a causal language model"):
        reference_from_text("scalar", tmp_path)
    with pytest.raises(ValueError, match="Choose an entailment or embedding model"):
        game_from_text(UTTERANCES, MEANINGS, tmp_path)


def test_pickled_weights_are_refused(classifier, tmp_path):
    classifier("entailment", "other")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match="pickled weights"):
        game_from_text(UTTERANCES, MEANINGS, tmp_path)


def test_a_models_own_code_is_not_run(tmp_path):
    (tmp_path / "config.json").write_text('{"auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text("raise SystemExit('ran')")
    with pytest.raises(ValueError, match="custom code"):
        game_from_text(UTTERANCES, MEANINGS, tmp_path)


@pytest.mark.parametrize(
    ("utterances", "message"),
    [
        ("a dog", "list of texts"),
        ([], "empty"),
        (["a", None], "must be text"),
        (["a"] * 2, "repeats"),
    ],
)
def test_bad_texts_are_refused_before_a_model_is_loaded(utterances, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        game_from_text(utterances, MEANINGS, tmp_path)


def test_a_missing_folder_is_not_looked_up_online(tmp_path):
    with pytest.raises(ValueError, match="no such folder"):
        game_from_text(UTTERANCES, MEANINGS, tmp_path / "missing")


def test_what_is_no_model_or_no_device_is_refused(classifier, tmp_path):
    model, _ = classifier("entailment")
    with pytest.raises(ValueError, match="not a BertForSequenceClassification"):
        game_from_text(UTTERANCES, MEANINGS, model)
    for device in ("cuda:99", "gpu"):
        with pytest.raises(ValueError, match=f"cannot use device '{device}'"):
            game_from_text(UTTERANCES, MEANINGS, tmp_path, device=device)


def test_an_encoder_decoder_is_refused_briefly(tmp_path):
    transformers.T5Config(architectures=["T5ForConditionalGeneration"]).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"it is not a causal language model, such as \S+$"):
        reference_from_text("scalar", tmp_path)
