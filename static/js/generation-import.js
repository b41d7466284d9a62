// Sends a chosen folder's paths, which the server would otherwise lose, and says that an upload is under way.
const folder = document.querySelector("input[name=folder]");

if (folder) {
  const { form } = folder;
  const status = document.getElementById("upload-status");
  const mostFiles = Number(folder.closest("[data-most-files]").dataset.mostFiles);

  form.addEventListener("submit", (event) => {
    const count = [...form.querySelectorAll("input[type=file]")].reduce((sum, input) => sum + input.files.length, 0);
    if (count > mostFiles) {
      event.preventDefault();
      status.className = "notice error";
      status.textContent = `You chose ${count} files, and at most ${mostFiles} can be sent at once. Put them in a zip.`;
      return;
    }
    form.elements.folder_paths.value = JSON.stringify([...folder.files].map((file) => file.webkitRelativePath));
    status.className = "notice";
    status.textContent = "Sending and checking the files. Keep this page open.";
  });
}
