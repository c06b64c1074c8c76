const { workspace } = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration('spvasm').get('path'), args: ['lsp'] };
  // A file that is not open may be included by one that is.
  const synchronize = { fileEvents: workspace.createFileSystemWatcher('**/*.spvasm') };
  client = new LanguageClient('spvasm', 'SPIR-V assembly', server, { documentSelector: [{ language: 'spvasm' }], synchronize });
  return client.start();
};

exports.deactivate = () => client?.stop();
