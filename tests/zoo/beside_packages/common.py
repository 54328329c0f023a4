"""What the comparisons with the tokenizers and gguf packages share."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

os.environ["TOKENIZERS_PARALLELISM"] = "false"

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

SENTENCES = [
    "The quick brown fox isn't here; it's 3.14159 km away, and they'LL pay $1,234,567.89!",
    "Ça coûte très cher, naïve œuvre. Größe STRAẞE İstanbul ıi ΟΔΥΣΣΕΥΣ Ǆǅ ﬁn Ångström",
    "Съешь же ещё этих мягких французских булок. Їжак ґанок",
    "東京は日本の首都です。我们在学习中文，ｶﾀｶﾅ と ＦＵＬＬ　ＷＩＤＴＨ １２３ 𠀀 豈",
    "한국어 문장입니다 \u1112\u1161\u11ab ㅎㅏ ㈜",
    "مَرْحَبًا بالعالم ١٢٣ ﷺ שָׁלוֹם עוֹלָם \u200fright\u200e",
    "नमस्ते दुनिया क़ क्षि ४२ বাংলা தமிழ் สวัสดีครับ น้ำ Tiếng Việt",
    "😀 👩‍👩‍👧‍👦 👍🏽 🇩🇪🇫🇷 ❤️ 1️⃣ ☃ 🫠 ™ ½ ² Ⅷ ① … — “quoted” «x»",
    "e\u0301 a\u0323\u0307 a\u0307\u0323 \u0301 o\u0302\u0301 \u00ad\ufeff\ufffd\ue000 \0\x01\x1f\x7f",
    "def f(x):\r\n\treturn x**2  # comment\r\n\r\n    a_b = {'k': [1, 2]}\n\n\n",
    "https://example.com/a?b=c&d=e user@example.com ##ing ▁ ▁▁x Ġ <0x0A> do not ' s",
    "......... aaaaaaaaaaa !!!!!!! ------------ 000000000 hahahahaha " + "x" * 120,
]
SPACES = [" ", " ", " ", "  ", "     ", "\n", "\r\n", "\r", "\t", " \n ", "\n\n"]
SPACES += list("\v\f\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u3000")


def texts(extra: list[str], count: int = 400) -> list[str]:
    """The sentences, and random mixtures of their parts with odd spaces and `extra`."""
    chance = random.Random(1)

    def part() -> str:
        kind = chance.random()
        if kind < 0.35:
            return chance.choice(SPACES)
        if kind < 0.45 and extra:
            return chance.choice(extra)
        sentence = chance.choice(SENTENCES)
        start = chance.randrange(len(sentence))
        return sentence[start : start + chance.choice([1, 2, 5, 20])]

    mixtures = ["".join(part() for _ in range(chance.randrange(1, 12))) for _ in range(count)]
    return ["", *SENTENCES, *SPACES, *mixtures]


def published(name: str) -> Path:
    return Path(snapshot_download(name, allow_patterns=["tokenizer*.json", "chat_template.jinja"]))


def package_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Driver:
    """A process of driver.cc."""

    def __init__(self) -> None:
        program = Path(os.environ["WEFT_BIN"]) / "zoo_driver"
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def reply(self, **request: Any) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        reply: dict[str, Any] = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply

    def __call__(self, **request: Any) -> Any:
        return self.reply(**request)["result"]

    def close(self) -> None:
        self.process.communicate()


class Comparison(unittest.TestCase):
    def setUp(self) -> None:
        self.weft = Driver()
        self.addCleanup(self.weft.close)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compare(self, path: Path, theirs: Tokenizer, has_byte_tokens: bool = False) -> None:
        self.assertEqual(self.weft(open=path), theirs.get_vocab_size())
        added = theirs.get_added_tokens_decoder()
        special = {id for id, token in added.items() if token.special}
        samples = texts([token.content for _, token in sorted(added.items())][:8])
        for text, ids in zip(samples, self.weft(encode=samples), strict=True):
            self.assertEqual(ids, theirs.encode(text).ids, ascii(text))
            for keep in (False, True):
                decoded = theirs.decode(ids, skip_special_tokens=not keep)
                self.assertEqual(self.weft(decode=ids, keep=keep), [decoded] * 2, ascii(text))

        # The package's models may still make special tokens of plain text. Weft's never do.
        theirs.encode_special_tokens = True
        unknown = {theirs.token_to_id(name) for name in ("[UNK]", "<unk>")}
        plain = self.weft(encode=samples, add=False, parse=False)
        for text, ids in zip(samples, plain, strict=True):
            self.assertFalse(special.intersection(ids) - unknown, ascii(text))
            expected = theirs.encode(text, add_special_tokens=False).ids
            if not special.intersection(expected) and "<unk>" not in text:
                self.assertEqual(ids, expected, ascii(text))
        theirs.encode_special_tokens = False

        chance = random.Random(2)
        for _ in range(60):
            first, second = chance.sample(samples, 2)
            limit = chance.randrange(6, 40)
            theirs.enable_truncation(limit)
            pair = theirs.encode(first, second)
            ours = self.weft(encode=[first], second=second, max=limit)
            self.assertEqual(ours, [pair.ids, pair.type_ids], ascii((first, second, limit)))
            theirs.no_truncation()
            # One bad byte token makes the package give up all those beside it.
            if not has_byte_tokens:
                ids = [chance.randrange(min(theirs.get_vocab_size(), 600)) for _ in range(12)]
                self.assertEqual(self.weft(decode=ids), [theirs.decode(ids)] * 2, ids)
