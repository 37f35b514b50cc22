"""The public data that tasks and trainers download. pinned.tsv has each file's hash and licence."""

from fnmatch import fnmatchcase
from functools import cache
from importlib import resources

from bench.core.downloads import RemoteFile

_COMMITS = {
    "UCDenver-ccp/CRAFT": "2abe82b8bb8089448b84937d5f61d8c218011322",
    "amao0o0/SynWMD": "59042a92e862db58bd01e47914345d2f52d2a4a3",
    "amir-zeldes/gum": "72ce5ac14978a324c2fd18d49484e65292cbe316",
    "brmson/dataset-sts": "e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081",
    "dqxiu/ParaSCI": "6394ac9c327d1e76b9a51c31cd73c1591b85ea04",
    "eduardofv/sts_eval": "b4cd273eb2c6cc0de34ebeffebd12ebf155ecff6",
    "multi30k/dataset": "a3d2e0d26b56f3846f66a952536ffed4e401d05a",
    "nltk/nltk_data": "5db857e6f7df11eabb5e5665836db9ec8df07e28",
    "wyu-du/Reinforce-Paraphrase-Generation": "7c788fd5d70ca4bee9c49db86692ec50f8df2530",
}


@cache
def _all_files() -> list[RemoteFile]:
    files = []
    for line in resources.files("bench.core").joinpath("pinned.tsv").read_text().splitlines():
        path, sha256, licence = line.split("\t")
        owner, repository, inside = path.split("/", 2)
        commit = _COMMITS[f"{owner}/{repository}"]
        url = f"https://raw.githubusercontent.com/{owner}/{repository}/{commit}/{inside}"
        files.append(RemoteFile(path, (url,), sha256, licence))
    return files


def pinned(*patterns: str) -> tuple[RemoteFile, ...]:
    return tuple(f for p in patterns for f in _all_files() if fnmatchcase(f.path, p))


def data_sets() -> dict[str, tuple[RemoteFile, ...]]:
    return {
        "sts-b": pinned("*/stsbenchmark/*"),
        "sts12-16": pinned("*/semeval-sts/*", "*.MSRvid.txt"),
        "sts17": pinned("*/Sts2017.*"),
        "sick-r": pinned("*/sick2014/*"),
        "gum": pinned("amir-zeldes/gum/*"),
        "craft": pinned("*/CRAFT/*"),
        "ptb-sample": pinned("*/treebank.zip"),
        "Quora": pinned("*/quora/*"),
        "Multi30k": pinned("multi30k/*/task2/*"),
        "Multi30k translations": pinned("multi30k/*/task1/*"),
        "ParaSCI": pinned("*/ParaSCI/*"),
    }
