"""Each kind of step and of added token, in small tokenizers that the package trains."""

import json
from typing import Any

from common import SENTENCES, Comparison, texts
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import decoders as d
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def trained(model: Any, trainer: Any, **steps: Any) -> Tokenizer:
    tokenizer = Tokenizer(model)
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    # Some characters stay unknown.
    tokenizer.train_from_iterator([text for text in texts([]) if "한" not in text], trainer)
    return tokenizer


def bpe(options: dict[str, Any] | None = None, **steps: Any) -> Tokenizer:
    options = {"unk_token": "<unk>"} | (options or {})
    affixes = {key: value for key, value in options.items() if key.endswith("fix")}
    trainer = trainers.BpeTrainer(
        vocab_size=900, special_tokens=SPECIAL, show_progress=False, **affixes
    )
    return trained(models.BPE(**options), trainer, **steps)


def byte_level(expression: str, whole_words: bool, **steps: Any) -> Tokenizer:
    split = p.Split(Regex(expression), "isolated")
    steps["pre_tokenizer"] = p.Sequence([split, p.ByteLevel(False, use_regex=False)])
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=SPECIAL,
        initial_alphabet=p.ByteLevel.alphabet(),
        show_progress=False,
    )
    return trained(models.BPE(ignore_merges=whole_words), trainer, decoder=d.ByteLevel(), **steps)


def with_byte_tokens(tokenizer: Tokenizer) -> Tokenizer:
    whole = json.loads(tokenizer.to_str())
    model = whole["model"]
    model["byte_fallback"] = True
    for name in BYTES:
        if model["type"] == "Unigram":
            model["vocab"].append([name, 0.0])
        else:
            model["vocab"].setdefault(name, len(model["vocab"]))
    result = Tokenizer.from_str(json.dumps(whole))
    result.decoder = d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse(), d.Strip(" ", 1)])
    return result


class Steps(Comparison):
    def check(self, tokenizer: Tokenizer, has_byte_tokens: bool = False) -> None:
        path = self.folder / "tokenizer.json"
        tokenizer.save(str(path))
        self.compare(path, Tokenizer.from_file(str(path)), has_byte_tokens)

    def test_normalizers(self) -> None:
        for step in [
            *(n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Nmt(), n.Lowercase(), n.Prepend("▁")),
            *(n.Strip(), n.Strip(left=False), n.Sequence([n.NFKD(), n.StripAccents()])),
            *(n.Replace("``", '"'), n.Replace(Regex(r"\s+"), " "), n.Replace(Regex(r"^\w"), "")),
            n.BertNormalizer(clean_text=False, strip_accents=True, lowercase=False),
        ]:
            with self.subTest(str(step)):
                self.check(bpe(normalizer=step, pre_tokenizer=p.Split(" ", "isolated")))

    def test_pre_tokenizers(self) -> None:
        behaviors = [
            "removed",
            "isolated",
            "merged_with_previous",
            "merged_with_next",
            "contiguous",
        ]
        for step in [
            *(p.Whitespace(), p.WhitespaceSplit(), p.BertPreTokenizer(), p.CharDelimiterSplit("a")),
            *(p.Digits(), p.Digits(True), p.ByteLevel(), p.ByteLevel(use_regex=False)),
            *(p.Metaspace(prepend_scheme=scheme) for scheme in ("always", "first", "never")),
            *(p.Punctuation(behavior) for behavior in behaviors),
            *(p.Split(Regex(r"\s|\d+"), behavior, invert=True) for behavior in behaviors),
            p.Split(Regex(r" ?[^(\s|[.,!?…。，])]+"), "isolated"),
            p.Split(Regex(r"(?=[\u0430-\u044f])|x*"), "isolated"),
            p.Sequence([p.WhitespaceSplit(), p.Metaspace(prepend_scheme="first")]),
        ]:
            with self.subTest(str(step)):
                self.check(bpe(pre_tokenizer=step))

    def test_decoders(self) -> None:
        for step in [
            *(d.Metaspace(), d.Metaspace(prepend_scheme="never"), d.Strip("▁", 2), d.Fuse()),
            *(d.WordPiece("▁"), d.WordPiece("▁", cleanup=False), d.Replace(Regex("▁+"), " ")),
            d.Sequence([d.Fuse(), d.Replace("a▁", "_")]),
        ]:
            with self.subTest(str(step)):
                self.check(bpe(pre_tokenizer=p.Metaspace(), decoder=step))

    def test_bpe_options(self) -> None:
        choices: list[dict[str, Any]] = [
            {"fuse_unk": True},
            {"unk_token": None},
            {"continuing_subword_prefix": "@@"},
            {"end_of_word_suffix": "</w>"},
        ]
        for options in choices:
            with self.subTest(str(options)):
                tokenizer = bpe(options, pre_tokenizer=p.WhitespaceSplit())
                self.check(tokenizer)
        # The last has the suffix. The package's decoder fails if it is given no token.
        tokenizer.decoder = d.BPEDecoder("</w>")
        tokenizer.save(str(self.folder / "tokenizer.json"))
        self.weft(open=self.folder)
        for text in SENTENCES:
            ids = tokenizer.encode(text).ids
            self.assertEqual(self.weft(decode=ids), [tokenizer.decode(ids)] * 2)

    def test_llama2_and_mistral(self) -> None:
        marks = n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")])
        metaspace = p.Metaspace(prepend_scheme="first", split=False)
        for steps in ({"normalizer": marks}, {"pre_tokenizer": metaspace}):
            self.check(with_byte_tokens(bpe({"fuse_unk": True}, **steps)), has_byte_tokens=True)

    def test_llama3_and_qwen2(self) -> None:
        layout = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
        both = processors.Sequence([processors.ByteLevel(), layout])
        self.check(byte_level(LLAMA3, True, post_processor=both))
        self.check(byte_level(LLAMA3.replace("{1,3}", ""), False, normalizer=n.NFC()))

    def test_unigram(self) -> None:
        trainer = trainers.UnigramTrainer(
            vocab_size=600, special_tokens=SPECIAL, unk_token="<unk>", show_progress=False
        )
        layout = processors.BertProcessing(("</s>", 2), ("<s>", 1))
        plain = trained(
            models.Unigram(), trainer, pre_tokenizer=p.Metaspace(), post_processor=layout
        )
        self.check(plain)
        self.check(with_byte_tokens(plain), has_byte_tokens=True)

    def test_added_tokens(self) -> None:
        tokenizer = bpe(normalizer=n.Lowercase(), pre_tokenizer=p.Metaspace(prepend_scheme="first"))
        tokenizer.add_special_tokens([AddedToken("<M>", lstrip=True), "<M>>"])
        tokenizer.add_tokens([AddedToken("<r>", rstrip=True), AddedToken("ox", single_word=True)])
        tokenizer.add_tokens([AddedToken("ngstr", normalized=True), "they'll"])
        self.check(tokenizer)
