// Gives each cell the language that its magic names.
import { cudaC, openclC } from "./c_language.js";
import { spirvAssembly } from "./spirv_language.js";

const MAGIC = /^\s*(?:%%clprofile\b.*\s+)?%%(clkernel|cudakernel|clspirv)(?=\s|$)/;
const PARSERS = { clkernel: openclC, cudakernel: cudaC, clspirv: spirvAssembly };
const magicOf = (text) => MAGIC.exec(text.slice(0, 1000));

// A selection that takes in the magic is commented as Python, which is what the cell then becomes.
function commentTokens({ doc, selection }) {
  const magic = magicOf(doc.sliceString(0, 1000));
  const takesMagic = magic && doc.lineAt(selection.ranges[0].from).from < magic[0].length;
  return takesMagic ? [{ commentTokens: { line: "#" } }] : [];
}

export async function plugin(borrow) {
  const [jupyter, { StreamLanguage }, { Compartment, EditorState, Prec }] = await Promise.all(
    ["@jupyterlab/codemirror", "@codemirror/language", "@codemirror/state"].map(borrow),
  );
  // Of several languages the first wins, so Python's can stay where it is.
  const language = (parser) =>
    Prec.highest([EditorState.languageData.of(commentTokens), StreamLanguage.define(parser)]);
  const languages = new Map(Object.entries(PARSERS).map(([name, each]) => [name, language(each)]));
  const none = [];
  const wanted = (text) => languages.get(magicOf(text)?.[1] ?? "") ?? none;

  function followMagic(model) {
    const slot = new Compartment();
    return [
      slot.of(wanted(model.sharedModel.getSource())),
      EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
        const next = docChanged && wanted(newDoc.sliceString(0, 1000));
        return next && next !== slot.get(startState) ? { effects: slot.reconfigure(next) } : null;
      }),
    ];
  }

  return {
    id: "cllab-editor:highlighting",
    description: "Edits cllab's cells as OpenCL C, CUDA C or SPIR-V assembly.",
    autoStart: true,
    requires: [jupyter.IEditorExtensionRegistry],
    activate(_app, registry) {
      registry.addExtension({
        name: "cllab-opencl",
        factory: ({ model }) =>
          jupyter.EditorExtensionRegistry.createImmutableExtension(followMagic(model)),
      });
    },
  };
}
