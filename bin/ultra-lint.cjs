#!/usr/bin/env node
require("./launch.cjs")("ultra-lint");
