-- Exercises the interpreter, tables, strings, the collector, coroutines and the compiler.
math.randomseed(tonumber(arg[1]))
local random = math.random

local function primes(limit)
  local composite, count = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function tree(depth)
  if depth == 0 then return { value = random(100) } end
  return { left = tree(depth - 1), right = tree(depth - 1) }
end

local function sum(node)
  return node.value or sum(node.left) + sum(node.right)
end

local function word_counts(length)
  local words = {}
  for i = 1, length do
    words[i] = string.char(random(97, 122), random(97, 122)):rep(random(3))
  end
  local text, counts = table.concat(words, " "), {}
  for word in text:gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
  table.sort(words, function(a, b) return counts[a] < counts[b] end)
  return counts[words[length]] + select(2, text:gsub("(%a)%1", string.upper))
end

local function orbit(steps)
  local x, y, vx, vy = 1.0, 0.0, 0.0, 0.8 + random() / 5
  for _ = 1, steps do
    local pull = 0.001 / math.sqrt(x * x + y * y) / (x * x + y * y)
    vx, vy = vx - x * pull, vy - y * pull
    x, y = x + vx * 0.001, y + vy * 0.001
  end
  return math.floor(x * 1e6)
end

local function vectors(count)
  local Vector = {}
  Vector.__index = Vector
  Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, y = a.y ~ b.y }, Vector) end
  function Vector:length() return self.x + self.y end
  local source = coroutine.wrap(function()
    for i = 1, count do coroutine.yield(setmetatable({ x = i, y = random(255) }, Vector)) end
  end)
  local total = { x = 0, y = 0 }
  for vector in source do total = total + vector end
  return total:length()
end

local function compile(count)
  local total = 0
  for i = 1, count do
    local body = ("local t = {} for i = 1, %d do t[#t + 1] = i * 2 end return #t + ...")
    total = total + load(body:format(random(5)))(i)
  end
  return total
end

print(primes(200000), sum(tree(14)), word_counts(15000))
print(orbit(80000), vectors(25000), compile(2000))
