files: ['.github/**/*.{yml,yaml}', '!x']
query: $.jobs.*.steps[?match(@.uses, 'a/.*')].with
except: $.jobs.old
equals: { a: 1 }
