// The commands that hand on and commit this delta, and refuse any other.
const quoted = (word) => (/^[\w./:=@+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// Names in the arguments are relative to the folder in which the report was made, so the command goes there.
function commandLine(name, ...words) {
  const policy = data.policy.replace(/^-/, "./-"), accept = data.refusal && !data.flags.includes("-accept") ? ["-accept"] : [];
  const line = ["ogrdelta", name, policy, ...words, ...data.flags, ...accept, "-id", data.DELTA_ID].map(quoted).join(" ");
  return data.folder ? `cd ${quoted(data.folder)} && ${line}` : line;
}

function offer(sentence, line) {
  const code = make("code", line), button = make("button", "Copy");
  // Unlike navigator.clipboard, this also works where the page is served without TLS.
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  return [make("p", sentence), make("div.command.tools", code, button)];
}

function handingOn() {
  const target = !data.CONSUMER && (data.target ?? data.APPLY_TARGET);
  if (target) return offer(`This applies the changes to ${target}, and commits them.`, commandLine("apply", ...(data.target ? ["-target", target] : [])));
  // A pattern for the deliveries is likely to start with the layer's name, and must not match the output.
  const name = data.CONSUMER ? `${data.LAYER} ${data.CONSUMER}` : data.LAYER, run = Number(data.LAST_RUN) + (isDelivery ? 1 : 0);
  const file = `changes-${name.replace(/[^\p{L}\p{N}_]+/gu, "_")}-run${run}.gpkg`;
  const what = option("FORCE") ? "the changes and, because of -force, the unchanged rows" : "the changes";
  return offer(`This writes ${what} to ${file}, and ${data.CONSUMER ? "moves the consumer on" : "commits them"}.`, commandLine("filter", file));
}

function showApproval() {
  if (!data.pending || !(changesIn(counts) || data.SCHEMA_CHANGES) || isBlocked || data.whole) return;
  find("#approve").hidden = false;
  if (data.layers && option("LAYER")) {
    find("#commit-only").hidden = true;
    return find("#hand-on").append(make("p", "The layers are approved together. Make this report again without -layer."));
  }
  const notes = [
    data.layers && "It takes all layers or none.",
    "It fails if the delta is no longer the one on this page.",
    (data.refusal || data.GUARDS) && "With -accept it overrides the guard, and the run records that.",
    CHANGES.some((kind) => listed[kind] < counts[kind]) && "It covers the whole delta, also the rows that this page leaves out.",
    counts.held && "The held rows are neither handed on nor committed.",
    data.masked && "Put the password in place of the stars.",
    data.configured && "Add the --config options that this report was made with.",
  ];
  find("#hand-on").append(...handingOn(), make("p.note", notes.filter(Boolean).join(" ")));
  find("#commit-only").append(...offer("This hands nothing on, and no later delta has these changes again. Use it only if they have reached their destination in another way.", commandLine("commit")));
}
