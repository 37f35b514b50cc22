PYTHON ?= python3
# allennlp 2.10 installs on Python 3.8 to 3.10.
ALLENNLP_PYTHON ?= $(shell for p in python3.9 python3.10 python3.8 \
	$$(pyenv root 2>/dev/null)/versions/3.9*/bin/python; do \
	$$p -c '' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed

ifneq ($(wildcard ../shared/data),)
export BENCH_MIRROR ?= $(abspath ../shared/data)
endif

.PHONY: run test lint install allennlp rows shipped autoencoders betas longer speed scale

run: $(INSTALLED)
	$(BIN)/bench run $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"bench needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[cluster,dev,tables]"
	touch $@

# Us beside each peer. ARGS= names some of the parts; docs/speed.md lists them.
speed: $(INSTALLED) .venv/.peers allennlp
	$(BIN)/python -m benchmarks $(ARGS)

scale: $(INSTALLED)
	$(BIN)/python -m benchmarks scale

.venv/.peers: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable ".[speed]"
	touch $@

allennlp: .venv-allennlp/.installed

.venv-allennlp/.installed:
	@test -n "$(ALLENNLP_PYTHON)" || { \
		echo "allennlp needs Python 3.8 to 3.10. Name one: make allennlp ALLENNLP_PYTHON=PATH"; exit 1; }
	$(ALLENNLP_PYTHON) -m venv .venv-allennlp
	.venv-allennlp/bin/pip install allennlp==2.10.1 "numpy<1.24" "pydantic<1.9" "typing-extensions<4.6"
	touch $@

# The paper's twelve rows, trained and scored. It goes on where it stopped; -j2 uses two cores.
STEPS ?= 10000
BASELINES := wordavg blstmavg
ROWS := $(BASELINES) base wpl dpl prl prl-wpl prl-dpl dpl-wpl all all-lstm-encoder all-lstm-decoder
model = $(or $(filter $1,$(BASELINES)),vgvae)

rows: $(ROWS:%=row-%)

row-%: $(INSTALLED)
	$(BIN)/bench train $(call model,$*) --preset $* --out runs/$* --max-steps $(STEPS) \
		--threads 1 --resume
	$(BIN)/bench run -e $(call model,$*):runs/$*,name=$* --out runs/results \
		-t sts -t pos-knn -t parse-knn -t ted-knn -t prototypes

shipped: $(INSTALLED)
	$(BIN)/bench train vgvae --preset shipped --out runs/shipped --threads 1 --resume
	$(BIN)/python -m bench.vgvae.export runs/shipped vgvae/shipped

# The second paper's twelve models, with two more seeds of R and RGP, and two floors.
# A run is named DECODERS_BETA_SEED. As with the rows, it goes on where it stopped.
DECODERS := R RF RGF RG RP RGP
AUTOENCODERS := $(DECODERS:%=%_0_0) $(DECODERS:%=%_0.001_0) R_0_1 R_0_2 RGP_0_1 RGP_0_2
AUTOENCODER_STEPS ?= 2500
SWEPT ?= RP
part = $(word $1,$(subst _, ,$2))
prototypes = $(BIN)/bench run -t prototypes --out runs/results

autoencoders: $(AUTOENCODERS:%=autoencoder-%)
	$(BIN)/bench train multitask --decoders R --out runs/untrained --max-steps 0 --resume
	$(prototypes) -e multitask:runs/untrained,name=untrained -e length
	$(BIN)/python -m benchmarks algebra

betas: $(foreach beta,0 0.0001 0.001 0.01 0.1,autoencoder-$(SWEPT)_$(beta)_0)

# The best plain autoencoder, and the best VAE.
longer: $(INSTALLED)
	$(BIN)/bench train multitask --decoders RF --max-steps 10000 --out runs/longer --threads 1 --resume
	$(BIN)/bench train multitask --decoders RGP --beta 0.001 --max-steps 6500 --out runs/longer-vae \
		--threads 1 --resume
	$(prototypes) -e multitask:runs/longer,name=longer -e multitask:runs/longer-vae,name=longer-vae
	$(BIN)/python -m benchmarks rebuilt

autoencoder-%: $(INSTALLED)
	$(BIN)/bench train multitask --decoders $(call part,1,$*) --beta $(call part,2,$*) \
		--seed $(call part,3,$*) --max-steps $(AUTOENCODER_STEPS) --out runs/$* --threads 1 --resume
	$(prototypes) -e multitask:runs/$*,name=$*
