const { workspace } = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration('spvasm').get('path'), args: ['lsp'] };
  client = new LanguageClient('spvasm', 'SPIR-V assembly', server, { documentSelector: [{ language: 'spvasm' }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
