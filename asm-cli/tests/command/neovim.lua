-- Mends a misspelt id in sum.spvasm, renames it, formats the text and saves it, through Neovim's own commands.
local function await(what, is_done)
  assert(vim.wait(60000, is_done, 10), 'waited in vain for ' .. what)
end

local function undefined_id()
  return vim.iter(vim.diagnostic.get(0)):find(function(it) return it.code == 'undefined_id' end)
end

vim.cmd.edit('sum.spvasm')
await('the diagnostic', function() return undefined_id() ~= nil end)
local found = undefined_id()
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
assert(marked == '%invoation', marked)

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col + 1 })
vim.lsp.buf.code_action({ apply = true, filter = function(it) return it.title:find('%invocation', 1, true) end })
await('the quick fix', function() return #vim.diagnostic.get(0) == 0 end)

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col + 1 })
vim.lsp.buf.rename('global_id')
await('the rename', function() return vim.fn.search('%global_id', 'nw') > 0 end)

vim.lsp.buf.format({ timeout_ms = 60000 })
vim.cmd.write()
