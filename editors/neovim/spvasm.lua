-- For Neovim 0.11 or later. Put this file in ~/.config/nvim/plugin/.
vim.filetype.add({ extension = { spvasm = 'spvasm' } })
vim.lsp.config('spvasm', { cmd = { 'spvasm', 'lsp' }, filetypes = { 'spvasm' } })
vim.lsp.enable('spvasm')
vim.api.nvim_create_autocmd('FileType', {
  pattern = 'spvasm',
  callback = function() vim.bo.commentstring = '; %s' end,
})
