// Looks after the snapshots that cllab's widgets leave in a notebook.

// In a reopened notebook, "model not found" would stand above each snapshot.
const HIDE_LOST_WIDGETS = `.jp-OutputArea-child:has(.jupyter-widgets):not(:has(.cllab-view)):has(
  + .jp-OutputArea-child .cllab-snapshot) { display: none }`;

const nameOf = (metadata) => metadata?.cllab?.snapshot;

// Jupyter finds an output to update by an id that it forgets when the page is reloaded.
function updateSnapshot(notebook, { data, metadata }) {
  for (const { outputs } of notebook.cells) {
    for (let at = 0; at < (outputs?.length ?? 0); at++) {
      const output = outputs.get(at);
      if (nameOf(output.metadata) !== nameOf(metadata)) continue;
      if (["text/plain", "text/html", "image/png"].some((kind) => output.data[kind] !== data[kind]))
        outputs.set(at, { output_type: "display_data", data, metadata });
    }
  }
}

export async function plugin(borrow) {
  const { INotebookTracker } = await borrow("@jupyterlab/notebook");
  return {
    id: "cllab-editor:snapshots",
    description: "Keeps the snapshots of cllab's widgets up to date.",
    autoStart: true,
    requires: [INotebookTracker],
    activate(_app, notebooks) {
      const style = document.createElement("style");
      style.textContent = HIDE_LOST_WIDGETS;
      document.head.append(style);
      const watch = (panel) =>
        panel.sessionContext.iopubMessage.connect((_, { header, content }) => {
          if (header.msg_type === "update_display_data" && nameOf(content.metadata) && panel.model)
            updateSnapshot(panel.model, content);
        }, panel);
      notebooks.forEach(watch);
      notebooks.widgetAdded.connect((_, panel) => watch(panel));
    },
  };
}
