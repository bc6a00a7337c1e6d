// Unfolds hints and logs in an untrusted notebook, where JupyterLab removes their own script.

function toggle({ target }) {
  const label = target.closest?.(".cllab-fold:not([onclick])");
  const body = label?.nextElementSibling;
  if (!body) return;
  body.hidden = !body.hidden;
  body.className = "";
  label.firstChild.textContent = body.hidden ? "▸ " : "▾ ";
}

export function plugin() {
  return {
    id: "cllab-editor:folds",
    description: "Unfolds the hints of cllab's reports in untrusted notebooks.",
    autoStart: true,
    activate: () => document.addEventListener("click", toggle),
  };
}
