# Rust rules for GNU make. In a Makefile:
#
#     include $(shell rbuild rules make)
#
# Then `make tool` builds tool.rs, `make libNAME.a` and `make libNAME.rlib` build NAME.rs, and
# `$(call rbuild-package,DIRECTORY)` as a recipe builds its target from the package in DIRECTORY.
# An .rlib among a target's prerequisites is passed with --extern.

RBUILD ?= rbuild
RUST_EDITION ?= 2021
RUSTFLAGS ?=
RBUILD_FLAGS ?=
RBUILD_DEPS ?= .rbuild-deps
# What a C program must link besides a Rust static library.
RUST_LDLIBS ?= -lgcc_s -lutil -lrt -lpthread -lm -ldl -lc

rbuild-space := $(subst ,, )
rbuild-quote = '$(subst ','\'',$1)'
rbuild-depfile-name = $(RBUILD_DEPS)/$(subst $(rbuild-space),+,$(subst /,+,$(subst +,++,$@))).d
rbuild-depfile = $(call rbuild-quote,$(rbuild-depfile-name))
rbuild-extern = --extern $(call rbuild-quote,$(patsubst lib%.rlib,%,$(subst -,_,$(notdir $1)))=$1) -L $(call rbuild-quote,dependency=$(dir $1))
# `+` passes make's jobserver on, but would also run the recipe under -n, -q and -t.
rbuild-jobs = $(if $(strip $(foreach flag,n q t,$(findstring $(flag),$(firstword -$(MAKEFLAGS))))),,+)

# Each target depends on a file that holds its settings, and that is written only when they change.
rbuild-setting-names = RBUILD RBUILD_FLAGS RUST_EDITION RUSTFLAGS $(sort $(filter RBUILD_BACKEND RUSTC% RUSTUP_TOOLCHAIN \
  CARGO_BUILD_% CARGO_PROFILE_% CARGO_TARGET_% CARGO_HOME CARGO_ENCODED_RUSTFLAGS LIBRARY_PATH LD_RUN_PATH,$(.VARIABLES)))
rbuild-settings = $(strip $(foreach name,$(rbuild-setting-names),$(name)=$($(name))))
rbuild-differ = $(or $(subst $1,,$2),$(subst $2,,$1))
rbuild-save-settings = $(if $(call rbuild-differ,$(strip $(file <$1)),$(rbuild-settings)),$(shell \
  mkdir -p $(call rbuild-quote,$(RBUILD_DEPS)))$(file >$1,$(rbuild-settings)))
rbuild-command = $(if $(rbuild-jobs),$(call rbuild-save-settings,$(rbuild-depfile-name).settings)+)RBUILD_DEP_INFO_FORMAT=make $(RBUILD)

rbuild-compile = $(strip $(rbuild-command) compile --edition $(RUST_EDITION) $1 \
  $(foreach library,$(filter %.rlib,$^),$(call rbuild-extern,$(library))) $(RUSTFLAGS)) \
  $(call rbuild-quote,$(if $(filter -%,$(firstword $<)),./)$<) -o $(call rbuild-quote,$@) --emit link,dep-info=$(rbuild-depfile)

rbuild-package = $(rbuild-command) build -C $(call rbuild-quote,$1) \
  $(if $(filter %.a %.so,$@),--lib,--bin $(call rbuild-quote,$(notdir $@))) $(RBUILD_FLAGS) \
  --artifact $(call rbuild-quote,$@) --dep-info $(rbuild-depfile)

lib%.a: %.rs
	$(call rbuild-compile,--crate-type staticlib)

lib%.so: %.rs
	$(call rbuild-compile,--crate-type cdylib)

lib%.rlib: %.rs
	$(call rbuild-compile,--crate-type lib)

%: %.rs
	$(call rbuild-compile)

# The dependency files hold rules, and none of those may become the default goal.
rbuild-goal := $(.DEFAULT_GOAL)
.PHONY: rbuild-always
# A dependency file sets `rbuild-check` to a command that fails if a variable that the build read has changed.
$(RBUILD_DEPS)/%.d.settings: rbuild-always
	+@$(call rbuild-save-settings,$@)$(if $(rbuild-check),$(rbuild-check) || touch $(call rbuild-quote,$@))
-include $(RBUILD_DEPS)/*.d
.DEFAULT_GOAL := $(rbuild-goal)
