-- One script on each line. Each must get the same reply from Holdfast as from Redis.
error('x')
error('x',0)
error({err='MY x'})
error({err='x'})
error({})
error({err=5})
error()
error(5)
error(true)
return redis.call()
return redis.pcall()
return redis.pcall('get',{})
return redis.pcall('nope')
return redis.pcall('config','nope')
return redis.pcall('object')
return redis.pcall('multi')
return {pcall(redis.call,'nope')}
return {pcall(error,{err='a'})}
return {xpcall(function() redis.call('nope') end,function(e) return type(e) end)}
return redis.error_reply('x')
return redis.error_reply('-x')
return redis.error_reply('-A b')
return redis.error_reply('')
return redis.error_reply('A b\r\n')
return redis.error_reply('A b\r\nc')
return redis.error_reply(1)
return redis.status_reply()
return redis.status_reply('a\r\nb')
return {err=''}
return {err='x'}
return {err='-x y'}
return {err='a\0b'}
return {ok='a\0b'}
return {1,{err='x\n'}}
return {double=1e100}
return {double='1'}
return {verbatim_string={format='md',string='a'}}
return {1e100,-1e100,0/0,2^63,function() end,cjson.null}
return redis.sha1hex()
return redis.sha1hex({})
return redis.setresp()
return redis.setresp(4)
return redis.log()
return redis.log('a','b')
return redis.log(9,'b')
return redis.set_repl()
return redis.set_repl(9)
return {redis.breakpoint(),redis.debug('x')}
return redis.acl_check_cmd()
return redis.acl_check_cmd('nope')
return redis.acl_check_cmd('get')
return redis.replicate_commands()
a=1
return a
rawset(_G,'a',1)
table.insert(string,1)
table.sort(string)
setmetatable(string,{})
setmetatable(_G,nil)
getmetatable('').__index=1
KEYS[1]=5 return KEYS
KEYS=5
return rawget(_G,'KEYS')
return (
#!lua
return {loadstring('return KEYS')()}
return {load(function() end)}
return cjson.encode({1e15,1e14,123456789012345,0.1,{},'a/b'})
return cjson.new().encode({1})
return cjson.decode('[')
return cjson.encode()
return cmsgpack.pack()
return cmsgpack.pack({},1.5,1/0,0/0,2^63,-2^63,2^53,function() end,{[2]=1},{[1.5]=1})
return {cmsgpack.unpack('')}
return {cmsgpack.unpack('\196\1a')}
return {cmsgpack.unpack('\129\192\1')}
return {cmsgpack.unpack('\207\255\255\255\255\255\255\255\255')..''}
return {cmsgpack.unpack_one('\1\2',3)}
return {cmsgpack.unpack_one('\1\2',-1)}
return {cmsgpack.unpack_one('\1\2',2)}
return {cmsgpack.unpack_limit('\1\2',0)}
return {cmsgpack.unpack_limit('\1\2',0,1)}
return {cmsgpack.unpack_limit('\1\2',-1)}
return {cmsgpack.unpack_limit('\1\2',5)}
return {struct.pack('c3','a')}
return {struct.pack('i33',1)}
return {struct.pack('!3i',1)}
return {struct.pack('z',1)}
return {struct.pack('=i',1)}
return {struct.pack('i')}
return {struct.unpack('c0','a')}
return {struct.unpack('s','a')}
return {struct.unpack('b','a',0)}
return {struct.unpack('b','a',3)}
return {struct.unpack('','a',3)}
return {struct.unpack('b','a',-1)}
return {struct.unpack('i16','aaaaaaaabbbbbbbb')..'',struct.unpack('i0','')..''}
return {struct.unpack('bc0','\255a')}
return {struct.unpack('sc0','1\0a')}
return struct.size('s')
return struct.size('c0')
return struct.size('c99999999999')
return math.random(0)
return math.random(1,2,3)
math.randomseed(10) return {tostring(math.random()),math.random(100),math.random(5,9)}
local function f() return 1+f() end return f()
return unpack({},1,2^31-1)
return unpack({},0,2^31-1)
return {coroutine.resume(coroutine.create(function() return redis.call('ping') end))}
return coroutine.yield()
return {redis.call('echo', 1e15), redis.call('echo', 1e17), redis.call('echo', 5e18)}
return {redis.call('echo', 0.1), redis.call('echo', 1/0), redis.call('echo', -1/(1/0))}
return {redis.call('echo', 2^53 - 1), redis.call('echo', 1e-7), redis.call('echo', 1/3)}
return {struct.pack('i0',1),struct.pack('i16',-2),struct.pack('>!4bi8h',1,2,3)}
return {struct.pack('TlLxs',1,-1,2^64,'a\0b'),struct.pack('!bdc2bi3',1,1,'abc',1,1)}
return {struct.unpack('dLc0', struct.pack('dLc0', 1.5, 3, 'abc'))}
return {struct.size('!bdhi3c5'), struct.size('>bl')}
return {true, false, 3.9, -3.9, 'a', nil, 'unreached'}
redis.setresp(3) return {true, false}
return {{map={a={1}}}, {set={b=1}}, {big_number='12\r\n3'}, {double=0.1}}
redis.setresp(3) redis.call('hset', 'h', 'f', 'v') return redis.call('hgetall', 'h')
redis.setresp(3) redis.call('sadd', 's', 'm') return redis.call('smembers', 's').set.m
redis.setresp(3) redis.call('zadd', 'z', '-inf', 'm') return redis.call('zscore', 'z', 'm')
redis.setresp(3) return type(redis.call('get', 'absent'))
redis.call('set', 'long', string.rep('ab', 50000)) return redis.sha1hex(redis.call('get', 'long'))
local many = {} for i = 1, 7000 do many[i] = i end return redis.call('rpush', 'l', unpack(many))
return redis.call('blpop', 'absent', 0)
return redis.pcall('eval', 'return 1', 0)
return setmetatable({}, {__index = function() error('ran') end})
return {bit.tohex(65535, -2147483648), bit.tohex(255, 2), bit.bxor(5, 3), bit.lshift(1, 31)}
return {cjson.decode('{"a":[1,null,"\\u00e9"]}').a, cjson.encode({a = {1, 2}})}
return {pcall(cjson.encode, {[1000] = 1})}
local cycle = {} cycle[1] = cycle return {pcall(cjson.encode, cycle)}
local cycle = {} cycle[1] = cycle return cmsgpack.pack(cycle)
return {('a,b'):find(',', 1, true), ('k=v'):match('(%w)=(%w)'), (('ab'):gsub('a', 'x'))}
local names = {} for name in pairs(table) do names[#names + 1] = name end return #names
return {rawget(math, 'pi'), next(os), type(next)}
local parts = {'return ', '7'} return load(function() return table.remove(parts, 1) end)()
return {coroutine.wrap(function(a) return coroutine.yield(a + 1) end)(1)}
return {pcall(coroutine.wrap(function() error('inside') end))}
return loadstring(string.dump(function() end))()
return {os.execute == nil, setfenv}
