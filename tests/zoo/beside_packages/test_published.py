"""Published tokenizers, beside the tokenizers package and transformers' chat templates."""

from common import SMOLLM2, Comparison, package_tokenizer, published, texts
from transformers import AutoTokenizer

MODELS = [
    SMOLLM2,
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "openai-community/gpt2",
    "openai/whisper-tiny",
    "sentence-transformers/all-mpnet-base-v2",
]


class Published(Comparison):
    def test_tokenizers(self) -> None:
        for name in MODELS:
            with self.subTest(name):
                folder = published(name)
                self.compare(folder, package_tokenizer(folder))

    def test_chats(self) -> None:
        folder = published(SMOLLM2)
        self.weft(open=folder)
        # Its own class for this model would put another pre-tokeniser in place of the file's.
        template = AutoTokenizer.from_pretrained(folder)
        theirs = package_tokenizer(folder)
        roles = ["system", "user", "assistant", "user"]
        samples = texts([], 40)
        for i in range(len(samples) - 4):
            chat = [{"role": roles[k], "content": samples[i + k]} for k in range(i % 2, 4)]
            prompt = i % 3 > 0
            text = template.apply_chat_template(chat, tokenize=False, add_generation_prompt=prompt)
            self.assertEqual(self.weft(chat=chat, prompt=prompt), theirs.encode(text).ids)
